// `retarget`: computes a new policy from stored scores.

import { join } from 'node:path';
import { type JobContext, type Progress, withProgress } from '../context.js';
import { formulaBlock, licenceNote } from '../dataset/card.js';
import { frontMatter } from '../dataset/markdown.js';
import { type Batch, extraColumnsOf, readBatches, readRows, type ShardFile } from '../dataset/reader.js';
import { readCheckedRejections } from '../dataset/rejections.js';
import { labelFields, labelOf, type RowWithBuild, scoredMoves, scoreOf } from '../dataset/row.js';
import { checkedMoves, firstRanked, type ScoredFolder } from '../dataset/scored.js';
import { deriveDataset } from '../dataset/write.js';
import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import type { Written } from '../io/durable.js';
import { sha256, sha256OfFile } from '../io/hash.js';
import { GENERATOR } from '../io/package.js';
import { cellAt, encodeParquet } from '../io/parquet-write.js';
import { type PolicySettings, policyOf, policySettingsOf, qValue } from '../recipe/policy.js';
import { writeLocked } from '../store/folder.js';
import { type DatasetManifest, MANIFEST_FILE, RETARGET_FILE, type RetargetedManifest } from '../store/manifest.js';
import { completeFolder, nameShards, pendingPath, writeNewFolder } from '../store/write.js';

export interface RetargetOptions {
  output: string;
  /** Settings that are left out stay as they were. */
  changes: Partial<PolicySettings>;
  license: string | undefined;
}

export async function retargetDataset(
  { folder, shards }: ScoredFolder,
  parent: DatasetManifest,
  options: RetargetOptions,
  context: JobContext,
): Promise<DatasetManifest> {
  const recipe = { ...parent.recipe, ...options.changes };
  async function* splitRows(split: string): AsyncGenerator<RowWithBuild[]> {
    for await (const batch of readRows(folder, parent, (shard) => shard.split === split)) {
      for (const { row } of batch) Object.assign(row, labelFields(labelOf(row), recipe));
      yield batch;
    }
  }
  const lineage = { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) };
  const derivation = {
    title: 'Retargeting',
    origin: { ...parent, recipe, license: options.license ?? parent.license, parent: lineage },
    extraColumns: shards[0] ? extraColumnsOf(shards[0]) : [],
    rows: parent.rows,
    splits: [...new Set(parent.shards.map(({ split }) => split))].map(splitRows),
    rejectedRows: parent.rejected_rows,
    rejections: readCheckedRejections(folder, parent),
  };
  return deriveDataset(options.output, derivation, context);
}

interface PolicyChange {
  before: PolicySettings;
  policy: PolicySettings;
}

/** Changes the batch in place. */
function retargetBatch(shard: ShardFile, batch: Batch, { before, policy }: PolicyChange): void {
  // Another tool's root_value may mean something else, so it changes only when the scale of q does.
  const values = policy.cp_scale === before.cp_scale ? undefined : batch.columns.get('root_value');
  for (const [at, moves] of checkedMoves(shard, batch).entries()) {
    const probabilities = policyOf(scoredMoves(moves), policy);
    for (const [index, move] of moves.entries()) move.policy_probability = must(probabilities[index]);
    const best = firstRanked(moves);
    if (best && values) values[at] = qValue(scoreOf(best), policy.cp_scale);
  }
}

function encodeRetargeted(shard: ShardFile, change: PolicyChange, progress: Progress): AsyncGenerator<Uint8Array> {
  async function* batches(): AsyncGenerator<Cell[][]> {
    for await (const batch of progress.track(readBatches(shard))) {
      retargetBatch(shard, batch, change);
      const columns = [...batch.columns.values()];
      yield Array.from({ length: batch.length }, (_, at) => columns.map((cells) => cells[at] ?? null));
    }
  }
  return encodeParquet({ columns: shard.columns, metadata: { policy: change.policy }, cell: cellAt }, batches());
}

function makeForeignCard(manifest: RetargetedManifest): string {
  const sections = [
    frontMatter(manifest),
    '# Chess policy labels, retargeted',
    `Another tool scored these positions. gen-policy recomputed \`policy_probability\` from those scores; \`${RETARGET_FILE}\` names the source.`,
    formulaBlock(manifest.policy),
    ...licenceNote(manifest.license),
  ];
  return `${sections.join('\n\n')}\n`;
}

/** For another tool's data, whose search and engine we do not know: every column stays as it is but for the policy. */
export function retargetForeign(
  source: ScoredFolder,
  options: RetargetOptions,
  outer: JobContext,
): Promise<RetargetedManifest> {
  const policy = policySettingsOf({ ...source.policy, ...options.changes });
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const pending: (Written & { path: string; split: string; rows: number })[] = [];
    const parentHashes: string[] = [];
    await withProgress(context, { title: 'Retargeting', unit: 'rows', total: source.rows }, async (progress) => {
      for (const shard of source.shards.filter(({ rows }) => rows > 0)) {
        const path = pendingPath(locked, pending.length);
        const written = await writeLocked(
          locked,
          path,
          encodeRetargeted(shard, { before: source.policy, policy }, progress),
        );
        pending.push({ path, split: shard.split, rows: shard.rows, ...written });
        parentHashes.push(await sha256OfFile(shard.path));
      }
    });
    const shards = nameShards(pending);
    const parent = { shard_digest: sha256(parentHashes.join('\n')) };
    const manifest: RetargetedManifest = {
      kind: 'retargeted',
      generator: GENERATOR,
      policy,
      license: options.license ?? source.license,
      parent,
      rows: source.rows,
      shards,
    };
    await completeFolder(locked, manifest, { shards, card: makeForeignCard(manifest) });
    return manifest;
  });
}
