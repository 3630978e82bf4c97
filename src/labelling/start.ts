// The first steps of a run, which write nothing: open the plan, look at the output, check the plan.

import { droppedRightsWarning } from '../chess/position.js';
import type { JobContext, Log } from '../context.js';
import { confirmComplete } from '../dataset/confirm.js';
import type { EarlierLabels } from '../engine/choose.js';
import { locateEngine } from '../engine/locate.js';
import { InputError } from '../errors.js';
import { sha256OfFile } from '../io/hash.js';
import { type CheckedPlan, checkPlan, refuseInvalidRows } from '../plan/check.js';
import { Plan, readingOf } from '../plan/plan.js';
import { refuseEngineChange } from '../recipe/build.js';
import { type Recipe, recipeSchema } from '../recipe/recipe.js';
import { SPLIT_FLAGS, type Splitting } from '../splits/deal.js';
import { GIVEN_SPLITS, type Holdout } from '../splits/holdout.js';
import { inheritHoldout } from '../splits/inherit.js';
import { refuseForeignFolder } from '../store/folder.js';
import { type DatasetManifest, type Part, partOf, rangeOf } from '../store/manifest.js';
import { findDatasetAt } from '../store/open.js';
import type { LiveOption } from '../teacher/engine-options.js';
import { checkTablebases } from '../teacher/engine-options.js';
import type { Labeller } from '../teacher/labeller.js';
import { type EngineChoice, startEngines } from '../teacher/start.js';
import { formatCount, plural, quote, shellWord } from '../text.js';
import {
  identityDifferences,
  loadPlanCheck,
  loadRunRecord,
  RUN_FILE,
  type RunIdentity,
  refuseDifferences,
  type TypedCommand,
} from './record.js';

/** What a user asks of a labelling run. */
export interface RunOptions extends EngineChoice {
  inputPlan: string;
  output: string;
  recipe: Recipe;
  /** The recipe's engine options, with their real paths. */
  engineOptions: LiveOption[];
  splitting: Splitting;
  checkpointRows: number;
  shardRows?: number | undefined;
  skipInvalid: boolean;
  part?: Part | undefined;
  /** Where labels come from, if not from engines on this machine. */
  openLabeller?: ((earlier: EarlierLabels | undefined, context: JobContext) => Promise<Labeller>) | undefined;
  license?: string | undefined;
  /** Folders of earlier datasets to take labels from. */
  reuse?: string[] | undefined;
  allowEngineChange: boolean;
  /** What `status` gives as the way to resume. */
  command: TypedCommand;
}

export interface OpenedRun {
  plan: Plan;
  identity: RunIdentity;
  /** The manifest, if the output already is the dataset that was asked for. */
  complete: DatasetManifest | undefined;
}

function identityOf(
  { file, sha256, rows, readerVersion, gameColumn, sampling }: Plan,
  holdout: Holdout | undefined,
  { recipe, splitting, part }: RunOptions,
): RunIdentity {
  return {
    input_plan: { file, sha256, rows },
    plan_reader: readerVersion,
    game_column: gameColumn,
    holdout,
    sampling,
    recipe: recipeSchema.parse(recipe),
    splitting,
    part: part && partOf(part, rows),
  };
}

async function refuseOtherEngine(options: RunOptions, manifest: DatasetManifest, context: JobContext): Promise<void> {
  if (options.stockfish === undefined || options.allowEngineChange) return;
  const binary = await sha256OfFile(locateEngine(options.stockfish, options.recipe.threads).binary);
  if (manifest.engine_builds.some((build) => build.binary_sha256 === binary)) return;
  const pool = await startEngines({ ...options, positions: 1 }, context);
  await pool.close();
  refuseEngineChange(options.output, manifest.engine_builds, pool.build, 'choose another --output');
}

/** The manifest, if the output already is the dataset that was asked for. Any other dataset is refused. */
export async function findCompleteDataset(
  options: RunOptions,
  identity: RunIdentity,
  context: JobContext,
): Promise<DatasetManifest | undefined> {
  const { output, shardRows } = options;
  const manifest = await findDatasetAt(output);
  if (!manifest) return undefined;
  const isResharded = shardRows !== undefined && shardRows !== manifest.shard_rows;
  refuseDifferences(output, [
    ...identityDifferences(manifest, identity),
    ...(isResharded ? [`--shard-rows was ${manifest.shard_rows}, now ${shardRows}`] : []),
  ]);
  await refuseOtherEngine(options, manifest, context);
  const repair = `gen-policy repair ${shellWord(output)} --input-plan ${shellWord(options.inputPlan)}`;
  await confirmComplete(output, manifest, { license: options.license, wayOut: `Remake it with: ${repair}` }, context);
  return manifest;
}

/** Undefined if the plan gives no splits. A folder may hold several plans or datasets, which must agree. */
async function holdoutOfPlan({ path, parents }: Plan): Promise<Holdout | undefined> {
  if (parents.length < 2) return parents[0]?.holdout;
  try {
    return await inheritHoldout(parents, { asked: {}, deals: 'none', excluded: [] });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      `${error.message}\nJoin its files first, with \`gen-policy plan ${shellWord(path)} --output plan.parquet\`.`,
    );
  }
}

/** What the dataset of a run holds out. Where the plan gives no split, the run's own flags do. */
export function holdoutOfRun({ holdout, splitting }: RunIdentity, { plan, check }: CheckedPlan): Holdout {
  const given = holdout ?? (plan.hasSplits ? GIVEN_SPLITS : { excluded: [] });
  // A check saved by 0.1.0 does not say.
  if (check.givesAllSplits ?? plan.hasSplits) return given;
  return { split_by: 'game', ...splitting, given_splits: plan.hasSplits || undefined, excluded: given.excluded };
}

/** Refuses an output that is neither empty nor this run's. */
export async function openRun(options: RunOptions, context: JobContext): Promise<OpenedRun> {
  const { inputPlan, recipe } = options;
  const begun = await loadRunRecord(options.output);
  const plan = await Plan.open(inputPlan, { chess960: recipe.chess960, ...readingOf(begun) }, context.signal);
  if (recipe.search_played && !plan.extraColumns.some(({ name }) => name === 'played_move')) {
    throw new InputError(
      `${inputPlan} has no played_move column. Sample a plan with \`gen-policy plan\`, or leave out --search-played.`,
    );
  }
  const earlier = (await findDatasetAt(options.output)) ?? begun;
  await plan.recognise(earlier, context.signal);
  // A run that has begun must finish, even if its files disagree.
  const isSettled = earlier && (earlier.holdout || plan.parents.length > 1);
  const holdout = isSettled ? earlier.holdout : await holdoutOfPlan(plan);
  const identity = identityOf(plan, holdout, options);
  const complete = await findCompleteDataset(options, identity, context);
  const column = plan.gameColumn ?? plan.ignoredGameColumn;
  if (column && earlier && !earlier.game_column) {
    context.log.warn(
      `an older release began ${options.output}, and split it without the column ${quote(column)}, so its games are in several splits. ` +
        `Once it is complete, label the plan into a new folder with --reuse ${shellWord(options.output)}, which needs no search.`,
    );
  }
  if (!complete) await refuseForeignFolder(options.output, RUN_FILE);
  return { plan, identity, complete };
}

function describePlan({ plan, check }: CheckedPlan, log: Log): void {
  const { invalidRows, droppedRights } = check;
  const { first, end } = check.range;
  log.note(
    `Plan: ${plan.path}, ${plural(plan.rows, 'row')}${end - first < plan.rows ? `; this part has ${formatCount(end - first)}, from row ${first}` : ''}`,
  );
  for (const note of plan.notes) log.note(note);
  for (const warning of plan.warnings) log.warn(warning);
  if (check.givesAllSplits) log.noEffect(SPLIT_FLAGS, 'here, because the plan gives every row its split');
  if (invalidRows) log.warn(`${plural(invalidRows, 'invalid row')} will be set aside in rejected.jsonl.`);
  if (droppedRights) log.warn(droppedRightsWarning(plural(droppedRights, 'row')));
}

/** Checks the plan, unless the run that is being continued has done so, and says what was found. */
export async function checkRunPlan(
  { plan, identity }: OpenedRun,
  options: RunOptions,
  context: JobContext,
): Promise<CheckedPlan> {
  const saved = await loadPlanCheck(options.output, identity);
  await checkTablebases(options.engineOptions, context.log, { isResumed: saved !== undefined });
  const check = saved ?? (await checkPlan(plan, rangeOf(identity), context));
  refuseInvalidRows(plan, check, options.skipInvalid);
  const checked = { plan, check, splitting: options.splitting };
  describePlan(checked, context.log);
  return checked;
}
