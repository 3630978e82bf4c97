// `select`: makes a new dataset of rows of others, without an engine.

import type { JobContext } from '../../context.js';
import { completeForeign } from '../../dataset/foreign/write.js';
import { parentRowsOf } from '../../dataset/plan-rows.js';
import { describeColumns, ROW_COLUMNS } from '../../dataset/schema.js';
import { completeDataset, type DatasetOrigin } from '../../dataset/write.js';
import { InputError, must } from '../../errors.js';
import { readTestSets, type TestSets } from '../../games/test-sets.js';
import { sha256 } from '../../io/hash.js';
import { DEFAULT_SPLITTING, type SplitRule } from '../../splits/assign.js';
import { type Holdout, ruleOf } from '../../splits/holdout.js';
import { hasExclusion, inheritHoldout, whyIdsDiffer } from '../../splits/inherit.js';
import { type DatasetManifest, defaultShardRows, type ForeignManifest } from '../../store/manifest.js';
import { sharedLicense } from '../../store/parents.js';
import { leftOutCounts, type SelectionRecord, selectionSchema } from '../../store/provenance.js';
import { writeNewFolder } from '../../store/write.js';
import { formatCount, plural } from '../../text.js';
import { type Choice, type ChooseOptions, chooseRows } from './choose.js';
import { openParents, type Parents } from './parents.js';
import { Where } from './where.js';
import { writeChosen } from './write.js';

export interface SelectOptions extends ChooseOptions {
  output: string;
  /** With `splits`, the rows are split anew. */
  asked: Partial<SplitRule>;
  exclude?: string[];
  shardRows?: number;
  license?: string;
}

function checkOptions({ all, extraColumns }: Parents, { where, shuffle }: SelectOptions): void {
  // Threads compile it again, but a fault should show before any work.
  if (where !== undefined) new Where(where, [...ROW_COLUMNS, ...extraColumns]);
  const engines = [
    ...new Set(all.flatMap(({ manifest }) => manifest?.engine_builds.map(({ engine_id }) => engine_id) ?? [])),
  ];
  if (shuffle && engines.length > 1) {
    throw new InputError(
      "several engines labelled these rows, and a manifest cannot list each one's rows once they are shuffled. " +
        `Select one engine's first, with --where 'engine_id == "${engines[0]}"'.`,
    );
  }
}

async function holdoutOfSelection(
  { all }: Parents,
  asked: Partial<SplitRule>,
  testSets: TestSets | undefined,
): Promise<Holdout> {
  const excluded = testSets?.records ?? [];
  const parents = all.map(parentRowsOf);
  const holdout = await inheritHoldout(parents, { asked, assigns: asked.splits ? 'all' : 'none', excluded });
  if (!testSets) return holdout;
  const unchecked = parents.filter((parent) => !excluded.every((one) => hasExclusion(parent, one)));
  const otherIds = whyIdsDiffer(unchecked, testSets.parents);
  const wayOut = 'Exclude it with `gen-policy plan GAMES --exclude`, and label that plan with --reuse.';
  if (otherIds) throw new InputError(`${otherIds} ${wayOut}`);
  // Only rows that are split by player name both players of their game.
  const unnamed = unchecked.find((parent) => parent.holdout.split_by !== 'player');
  if (unnamed && testSets.testSet.heldOutPlayers.size)
    throw new InputError(`--exclude holds out players, and ${unnamed.name} does not name both of a game. ${wayOut}`);
  return holdout;
}

/** Whether one parent's given splits contradict another's shares shows only in their rows. */
function refuseDisagreement({ all }: Parents, { splits, given_splits }: Holdout, { leftOut }: Choice): void {
  if (all.length < 2 || !splits || !given_splits || !leftOut.game_in_two_splits) return;
  throw new InputError(
    `these datasets disagree: one has games in an earlier split than another, which holds out ${plural(leftOut.game_in_two_splits, 'row')} of them. ` +
      'Split all rows anew with --splits, or give the held-out rows to --exclude.',
  );
}

/** A function of its own, so that the positions to exclude, which can be many, are freed before any row is written. */
async function choose(
  parents: Parents,
  options: SelectOptions,
  context: JobContext,
): Promise<{ choice: Choice; selection: SelectionRecord; holdout: Holdout; rule: SplitRule | undefined }> {
  const { exclude = [], where, keepDuplicates = false, rows, shuffle = false, seed, asked } = options;
  const { chess960 } = must(parents.all[0]);
  const testSets = await readTestSets(exclude, chess960, context);
  const holdout = await holdoutOfSelection(parents, asked, testSets);
  const rule = asked.splits && ruleOf(holdout);
  const splitting = { rule, isByPlayer: holdout.split_by === 'player', testSet: testSets?.testSet };
  const choice = await chooseRows(parents, options, splitting, context);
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
  } satisfies SelectionRecord);
  return { choice, selection, holdout, rule };
}

/** The parents are only read. */
export async function selectRows(
  folders: string[],
  options: SelectOptions,
  outer: JobContext,
): Promise<DatasetManifest | ForeignManifest> {
  const parents = await openParents(folders, outer);
  checkOptions(parents, options);
  const license = options.license ?? sharedLicense(parents.all, outer.log);
  const { manifest: first, policy } = must(parents.all[0]);
  const { extraColumns } = parents;
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const { choice, selection, holdout, rule } = await choose(parents, options, context);
    const isDefault = !first || first.shard_rows === defaultShardRows(first.input_plan.rows);
    const shardRows = options.shardRows ?? (isDefault ? defaultShardRows(choice.rows) : first.shard_rows);
    const writing = { parents, choice, shardRows, locked, isResplit: rule !== undefined };
    const pending = await writeChosen(writing, options, context);
    if (!first) {
      const sources = new Map(
        parents.all.flatMap(({ labels_from = [] }) => labels_from.map((one) => [one.sha256, one])),
      );
      const facts = {
        policy,
        license,
        holdout,
        selection,
        rows: choice.rows,
        extra_columns: describeColumns(extraColumns),
      };
      return completeForeign(locked, { ...facts, labels_from: [...sources.values()] }, pending);
    }
    const origin: DatasetOrigin = {
      input_plan: { file: '(selection)', sha256: sha256(JSON.stringify([selection, rule])), rows: choice.rows },
      recipe: first.recipe,
      holdout,
      splitting: rule ?? DEFAULT_SPLITTING,
      splits_from_plan: rule ? undefined : true,
      shard_rows: shardRows,
      license,
      selection,
    };
    return completeDataset(locked, { origin, extraColumns, rejectedRows: 0, rejections: [] }, pending);
  });
}
