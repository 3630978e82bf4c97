// `retarget`: computes a new policy from stored scores.

import { join } from 'node:path';
import type { JobContext } from '../../context.js';
import { deriveDataset } from '../../dataset/derive.js';
import { extraColumnsOf } from '../../dataset/reader.js';
import { readCheckedRejections } from '../../dataset/rejections.js';
import type { ScoredFolder } from '../../dataset/scored.js';
import { sha256OfFile } from '../../io/hash.js';
import type { PolicySettings } from '../../recipe/policy.js';
import { type DatasetManifest, MANIFEST_FILE } from '../../store/manifest.js';
import { holdoutOf } from '../../store/parents.js';

export interface RetargetOptions {
  output: string;
  /** Settings that are left out stay as they were. */
  changes: Partial<PolicySettings>;
  license: string | undefined;
  workers: number | undefined;
}

export async function retargetDataset(
  { folder, shards }: ScoredFolder,
  parent: DatasetManifest,
  options: RetargetOptions,
  context: JobContext,
): Promise<DatasetManifest> {
  const recipe = { ...parent.recipe, ...options.changes };
  const lineage = { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) };
  const derivation = {
    title: 'Retargeting',
    origin: {
      ...parent,
      holdout: holdoutOf(parent),
      recipe,
      license: options.license ?? parent.license,
      parent: lineage,
    },
    extraColumns: shards[0] ? extraColumnsOf(shards[0]) : [],
    sources: [{ folder, manifest: parent }],
    change: { before: parent.recipe, policy: recipe },
    workers: options.workers,
    rejectedRows: parent.rejected_rows,
    rejections: readCheckedRejections(folder, parent),
  };
  return deriveDataset(options.output, derivation, context);
}
