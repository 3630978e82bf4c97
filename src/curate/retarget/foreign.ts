// `retarget` for another tool's data, whose search and engine we do not know: all stays as it is but for the policy.

import type { JobContext } from '../../context.js';
import { formulaBlock, licenceNote } from '../../dataset/card.js';
import { frontMatter } from '../../dataset/markdown.js';
import { Scan, shardSlices } from '../../dataset/scan.js';
import type { ScoredFolder } from '../../dataset/scored.js';
import { must } from '../../errors.js';
import { sha256, sha256OfFile } from '../../io/hash.js';
import { compiledUrl, GENERATOR } from '../../io/package.js';
import { policySettingsOf } from '../../recipe/policy.js';
import { RETARGET_FILE, type RetargetedManifest } from '../../store/manifest.js';
import { completeFolder, nameShards, pendingPath, writeNewFolder } from '../../store/write.js';
import type { ForeignScan } from './foreign-thread.js';
import type { RetargetOptions } from './retarget.js';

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

export function retargetForeign(
  source: ScoredFolder,
  options: RetargetOptions,
  outer: JobContext,
): Promise<RetargetedManifest> {
  const policy = policySettingsOf({ ...source.policy, ...options.changes });
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const filled = source.shards.filter(({ rows }) => rows > 0);
    const outputs = filled.map((shard, number) => ({
      target: { path: pendingPath(locked, number), columns: shard.columns },
      slices: shardSlices(shard, undefined),
    }));
    const scanning = {
      module: compiledUrl('curate/retarget/foreign-thread.js'),
      settings: { before: source.policy, policy, locked },
      title: 'Retargeting',
      rows: source.rows,
      workers: options.workers,
    };
    const written = await Scan.run(scanning, context, (scan: Scan<ForeignScan>) => scan.write(outputs));
    const shards = nameShards(
      filled.map(({ split, rows }, number) => ({
        path: pendingPath(locked, number),
        split,
        rows,
        ...must(written[number]),
      })),
    );
    const parentHashes: string[] = [];
    for (const { path } of filled) parentHashes.push(await sha256OfFile(path, context.signal));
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
