// `select`: makes a new dataset of rows of others, without an engine.

import type { JobContext } from '../../context.js';
import { ROW_COLUMNS } from '../../dataset/schema.js';
import { completeDataset, type DatasetOrigin } from '../../dataset/write.js';
import { InputError, must } from '../../errors.js';
import { readTestSets } from '../../games/test-sets.js';
import { sha256 } from '../../io/hash.js';
import { DEFAULT_SPLITTING, type SplitRule } from '../../splits/deal.js';
import { type Holdout, ruleOf } from '../../splits/holdout.js';
import { type DatasetManifest, defaultShardRows } from '../../store/manifest.js';
import { sharedLicense } from '../../store/parents.js';
import { leftOutCounts, type Selecting, selectionSchema } from '../../store/provenance.js';
import { writeNewFolder } from '../../store/write.js';
import { formatCount, plural } from '../../text.js';
import { type Choice, type Choosing, chooseRows } from './choose.js';
import { holdoutOfSelection, refuseDisagreement } from './holdout.js';
import { openParents, type Parents } from './parents.js';
import { Where } from './where.js';
import { writeChosen } from './write.js';

export interface SelectOptions extends Omit<Choosing, 'rule' | 'isByPlayer'> {
  asked: Partial<SplitRule>;
  output: string;
  exclude: string[];
  shardRows: number | undefined;
  license: string | undefined;
}

function checkOptions({ all, extraColumns }: Parents, { where, shuffle }: SelectOptions): void {
  // Threads compile it again, but a fault should show before any work.
  if (where !== undefined) new Where(where, [...ROW_COLUMNS, ...extraColumns]);
  const engines = [...new Set(all.flatMap(({ manifest }) => manifest.engine_builds.map(({ engine_id }) => engine_id)))];
  if (shuffle && engines.length > 1) {
    throw new InputError(
      "several engines labelled these rows, and a manifest cannot list each one's rows once they are shuffled. " +
        `Select one engine's first, with --where 'engine_id == "${engines[0]}"'.`,
    );
  }
}

/** The positions to exclude can be many, and are let go before any row is written. */
async function choose(
  parents: Parents,
  options: SelectOptions,
  context: JobContext,
): Promise<{ choice: Choice; choosing: Choosing; selection: Selecting; holdout: Holdout }> {
  const { exclude, where, keepDuplicates, rows, shuffle, seed, asked } = options;
  const { chess960 } = must(parents.all[0]).manifest.recipe;
  const testSets = await readTestSets(exclude, chess960, context);
  const holdout = await holdoutOfSelection(parents, asked, testSets, context.log);
  const choosing = { ...options, rule: asked.splits && ruleOf(holdout), isByPlayer: holdout.split_by === 'player' };
  const choice = await chooseRows(parents, choosing, testSets?.testSet, context);
  refuseDisagreement(parents, holdout, choice);
  if (!choice.rows) {
    const counts = leftOutCounts(choice.leftOut).map(({ reason, count }) => `${reason} ${formatCount(count)}`);
    throw new InputError(
      `no row is left (left out: ${counts.join(', ') || 'none'}), so nothing was written. Loosen the filters.`,
    );
  }
  if (rows !== undefined && choice.rows < rows)
    context.log.warn(
      `--rows asks for ${formatCount(rows)}, but there ${choice.rows === 1 ? 'is' : 'are'} only ${plural(choice.rows, 'row')} to draw from.`,
    );
  const selection = selectionSchema.parse({
    parents: parents.all.map(({ record }) => record),
    where,
    excluded: testSets?.records ?? [],
    keep_duplicates: keepDuplicates,
    rows,
    shuffle,
    seed,
    splits: asked.splits,
    left_out: choice.leftOut,
  } satisfies Selecting);
  return { choice, choosing, selection, holdout };
}

/** The parents are only read. */
export async function selectRows(
  folders: string[],
  options: SelectOptions,
  outer: JobContext,
): Promise<DatasetManifest> {
  const parents = await openParents(folders, outer);
  checkOptions(parents, options);
  const license = options.license ?? sharedLicense(parents.all, outer.log);
  const first = must(parents.all[0]).manifest;
  const layout = { recipe: first.recipe, extraColumns: parents.extraColumns };
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const { choice, choosing, selection, holdout } = await choose(parents, options, context);
    const splitting = choosing.rule && { splits: choosing.rule.splits, split_seed: choosing.rule.split_seed };
    const isDefault = first.shard_rows === defaultShardRows(first.input_plan.rows);
    const origin: DatasetOrigin = {
      input_plan: {
        file: '(selection)',
        sha256: sha256(JSON.stringify([selection, choosing.rule])),
        rows: choice.rows,
      },
      recipe: first.recipe,
      holdout,
      splitting: splitting ?? DEFAULT_SPLITTING,
      splits_from_plan: splitting ? undefined : true,
      shard_rows: options.shardRows ?? (isDefault ? defaultShardRows(choice.rows) : first.shard_rows),
      license,
      selection,
    };
    const pending = await writeChosen(
      { parents, choice, layout, shardRows: origin.shard_rows, locked },
      choosing,
      context,
    );
    return completeDataset(
      locked,
      { origin, extraColumns: layout.extraColumns, rejectedRows: 0, rejections: [] },
      pending,
    );
  });
}
