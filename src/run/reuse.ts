// `--reuse`: fills the cache with the labels of an earlier dataset.
import { type JobContext, withProgress } from '../context.js';
import { rowFaults } from '../dataset/check-row.js';
import { labelOf } from '../dataset/row.js';
import { InputError } from '../errors.js';
import type { LabelCache } from '../labeller/cache.js';
import { refuseEngineChange } from '../recipe/build.js';
import { requestMaker } from '../recipe/label.js';
import { type Recipe, recipeDifferences } from '../recipe/recipe.js';
import type { DatasetManifest } from '../store/manifest.js';
import { readDatasetManifest } from '../store/open.js';

/** Settings that are applied to stored scores, and so may differ. */
const AFTER_THE_SEARCH: (keyof Recipe)[] = ['temperature', 'cp_scale', 'cap_unsearched', 'prefer_mates'];

export interface ReusableDataset {
  folder: string;
  manifest: DatasetManifest;
}

/** Refuses a dataset whose labels could differ from fresh ones. */
export async function openForReuse(folder: string, recipe: Recipe): Promise<ReusableDataset> {
  const manifest = await readDatasetManifest(folder);
  const canCutLines = manifest.recipe.pv_plies >= recipe.pv_plies;
  const reasons =
    manifest.recipe.threads > 1
      ? [`it was made with --threads ${manifest.recipe.threads}, and only one thread gives the same labels twice`]
      : recipeDifferences(manifest.recipe, recipe, canCutLines ? [...AFTER_THE_SEARCH, 'pv_plies'] : AFTER_THE_SEARCH);
  if (!reasons.length) return { folder, manifest };
  throw new InputError(
    `${folder} cannot be reused: ${reasons.join('; ')}. Use its search settings, or leave out --reuse.`,
  );
}

export async function reuseLabels(
  { folder, manifest }: ReusableDataset,
  recipe: Recipe,
  cache: LabelCache,
  context: JobContext,
): Promise<void> {
  const current = cache.labeller.build;
  refuseEngineChange(folder, manifest.engine_builds, current, 'leave out --reuse');
  // Arrow is slow to load, and other runs need it only on the shard writer's thread.
  const { readRows } = await import('../dataset/reader.js');
  const requestOf = requestMaker(recipe, manifest.extra_columns);
  await withProgress(context, { title: 'Reading labels', unit: 'rows', total: manifest.rows }, async (progress) => {
    for await (const batch of progress.track(readRows(folder, manifest))) {
      for (const [at, { row, build }] of batch.entries()) {
        // The cache has room only for the rows that the manifest counts.
        const isSurplus = progress.done + at >= manifest.rows;
        const [fault] = isSurplus ? ['there are more rows than the manifest says'] : rowFaults(row, manifest.recipe);
        if (fault)
          throw new InputError(`${folder} cannot be reused: in row ${row.plan_index}, ${fault}. Leave out --reuse.`);
        if (build.engine_id !== current.engine_id) continue;
        cache.reuse(requestOf(row), { ...labelOf(row), pv: row.principal_variation.slice(0, recipe.pv_plies) }, build);
      }
    }
  });
}
