import { join } from 'node:path';
import { type JobContext, progressCounter, withProgress } from '../context.js';
import { formulaBlock, licenceNote } from '../dataset/card.js';
import { deriveDataset, writeNewFolder } from '../dataset/derive.js';
import { frontMatter } from '../dataset/markdown.js';
import { extraColumnsOf, readBuiltRows, rejectionLines } from '../dataset/reader.js';
import { labelFields, labelOf, scoreOf, type TeacherMove } from '../dataset/row.js';
import { checkedMoves, type ScoredFile, type ScoredFolder } from '../dataset/scored.js';
import type { RowWithBuild } from '../dataset/shard.js';
import { nameShards, placeShards } from '../dataset/write.js';
import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { writeDurably } from '../io/durable.js';
import { sha256, sha256OfFile } from '../io/hash.js';
import { GENERATOR } from '../io/package.js';
import { readParquet } from '../io/parquet-read.js';
import { encodeParquet } from '../io/parquet-write.js';
import { type PolicySettings, policyOf, policySettingsOf, qValue } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';
import { guarded } from '../store/folder.js';
import { CARD_FILE, MANIFEST_FILE, type Manifest } from '../store/manifest.js';

const RECORD_FILE = 'retarget.json';

export interface RetargetOptions {
  output: string;
  /** Settings that are left out stay as they were. */
  changes: Partial<PolicySettings>;
  license: string | undefined;
}

export async function retargetDataset(
  { folder, files }: ScoredFolder,
  parent: Manifest,
  order: RetargetOptions,
  context: JobContext,
): Promise<Manifest> {
  const recipe = { ...parent.recipe, ...order.changes };
  async function* rowsOf(split: string): AsyncGenerator<RowWithBuild[]> {
    for await (const batch of readBuiltRows(
      folder,
      parent,
      parent.shards.filter((shard) => shard.split === split),
    )) {
      for (const { row } of batch) Object.assign(row, labelFields(labelOf(row), recipe));
      yield batch;
    }
  }
  const lineage = { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) };
  const derivation = {
    title: 'Retargeting',
    origin: { ...parent, recipe, license: order.license ?? parent.license, parent: lineage },
    extraColumns: files[0] ? await extraColumnsOf(files[0].path) : [],
    rows: parent.rows,
    splits: Object.keys(parent.splits).map(rowsOf),
    rejections: rejectionLines(folder, parent),
  };
  return deriveDataset(order.output, derivation, context);
}

async function* retargetedCells(
  { path, columns }: ScoredFile,
  policy: PolicySettings,
  onRows: (rows: number) => void,
): AsyncGenerator<Cell[][]> {
  const [movesAt = -1, valueAt = -1] = ['teacher_moves', 'root_value'].map((wanted) =>
    columns.findIndex(({ name }) => name === wanted),
  );
  let row = 0;
  for await (const batch of readParquet(path)) {
    yield must(batch[movesAt]).map((cell, at) => {
      const cells = batch.map((column) => column[at] ?? null);
      const moves: TeacherMove[] = checkedMoves(cell, path, row++);
      const probabilities = policyOf(
        moves.map((move) => ({ score: scoreOf(move), searched: move.searched })),
        policy,
      );
      for (const [index, move] of moves.entries()) move.policy_probability = must(probabilities[index]);
      const best = moves.find((move) => move.rank === 1) ?? moves[0];
      // Another tool's root_value may mean something else, so it changes only when the scale of q does.
      if (best && valueAt >= 0 && policy.cp_scale !== DEFAULT_RECIPE.cp_scale)
        cells[valueAt] = qValue(scoreOf(best), policy.cp_scale);
      return cells;
    });
    onRows(must(batch[0]).length);
  }
}

/**
 * For another tool's data, whose search and engine we cannot vouch for: every column stays as it is but for the
 * policy, and `retarget.json` takes the place of a manifest.
 */
export function retargetForeign(
  source: ScoredFolder,
  order: RetargetOptions,
  outer: JobContext,
): Promise<{ rows: number; shards: number }> {
  const policy = policySettingsOf({ ...DEFAULT_RECIPE, ...order.changes });
  return writeNewFolder(order.output, RECORD_FILE, outer, async (locked, { log, signal }) => {
    const pending: { path: string; split: string; rows: number; bytes: number; sha256: string }[] = [];
    const parentHashes: string[] = [];
    await withProgress(log, { title: 'Retargeting', unit: 'rows', total: source.rows }, async (progress) => {
      const onRows = progressCounter(progress, signal);
      for (const file of source.files.filter(({ rows }) => rows > 0)) {
        const layout = {
          columns: file.columns,
          metadata: { policy },
          cell: (cells: Cell[], column: number) => cells[column] ?? null,
        };
        const path = join(locked.work, `${pending.length}.shard`);
        const written = await writeDurably(
          path,
          encodeParquet(layout, retargetedCells(file, policy, onRows)),
          guarded(locked),
        );
        pending.push({ path, split: file.split, rows: file.rows, ...written });
        parentHashes.push(await sha256OfFile(file.path));
      }
    });
    const named = nameShards(pending);
    await placeShards(order.output, named, guarded(locked));
    const shards = named.map(({ path: _path, ...shard }) => shard);
    const card = [
      frontMatter({ rows: source.rows, shards, license: order.license }),
      '# Chess policy labels, retargeted',
      `Another tool scored these positions. gen-policy recomputed \`policy_probability\` from those scores; \`${RECORD_FILE}\` names the source.`,
      formulaBlock(policy),
      ...licenceNote(order.license),
    ];
    await writeDurably(join(order.output, CARD_FILE), `${card.join('\n\n')}\n`, guarded(locked));
    const record = {
      generator: GENERATOR,
      policy,
      parent: { shard_digest: sha256(parentHashes.join('\n')) },
      rows: source.rows,
      shards,
    };
    await writeDurably(join(order.output, RECORD_FILE), `${JSON.stringify(record, null, 2)}\n`, guarded(locked));
    return { rows: source.rows, shards: shards.length };
  });
}
