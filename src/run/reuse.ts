import { type JobContext, withProgress } from '../context.js';
import { rowFaults } from '../dataset/check-row.js';
import { requestMaker } from '../dataset/request.js';
import { labelOf } from '../dataset/row.js';
import { InputError } from '../errors.js';
import type { RememberingLabeller } from '../labeller/cache.js';
import { type Recipe, recipeDifferences } from '../recipe/recipe.js';
import { type Manifest, readManifest } from '../store/manifest.js';
import { refuseEngineChange } from './identity.js';

/** Settings that are applied to stored scores, and so may differ. */
const AFTER_THE_SEARCH: (keyof Recipe)[] = ['temperature', 'cp_scale', 'cap_unsearched', 'prefer_mates'];

export interface EarlierDataset {
  folder: string;
  manifest: Manifest;
}

/** Refuses a dataset whose labels could differ from fresh ones. */
export async function openForReuse(folder: string, recipe: Recipe): Promise<EarlierDataset> {
  const manifest = await readManifest(folder);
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

export async function learnLabels(
  { folder, manifest }: EarlierDataset,
  recipe: Recipe,
  labeller: RememberingLabeller,
  { log, signal }: JobContext,
): Promise<void> {
  refuseEngineChange(folder, manifest.engine_builds, labeller.build, 'leave out --reuse');
  // Arrow is slow to load, and other runs need it only on the assembler's thread.
  const { readBuiltRows } = await import('../dataset/reader.js');
  await withProgress(log, { title: 'Reading labels', unit: 'rows', total: manifest.rows }, async (progress) => {
    const requestOf = requestMaker(recipe, manifest.extra_columns);
    let done = 0;
    for await (const batch of readBuiltRows(folder, manifest)) {
      signal.throwIfAborted();
      for (const { row, build } of batch) {
        const [fault] =
          ++done > manifest.rows ? ['there are more rows than the manifest says'] : rowFaults(row, manifest.recipe);
        if (fault)
          throw new InputError(`${folder} cannot be reused: in row ${row.plan_index}, ${fault}. Leave out --reuse.`);
        if (build.engine_id !== labeller.build.engine_id) continue;
        const label = { ...labelOf(row), pv: row.principal_variation.slice(0, recipe.pv_plies) };
        labeller.learn(requestOf(row), JSON.stringify(label), build);
      }
      progress.update(done);
    }
  });
}
