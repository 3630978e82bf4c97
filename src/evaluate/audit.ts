// `audit`: searches a sample of a dataset far deeper, and measures the stored labels against that.

import { resolve } from 'node:path';
import { type JobContext, SILENT, withProgress } from '../context.js';
import { teacherMoves } from '../dataset/row.js';
import { openScoredFolder, type ScoredFolder } from '../dataset/scored-folder.js';
import { InputError, must } from '../errors.js';
import { Journal } from '../io/journal.js';
import { type PartialResult, PositionError } from '../partial-result.js';
import { drawRows } from '../random.js';
import { describeEngine, isBundledName } from '../recipe/build.js';
import { DEFAULT_RECIPE, defaultHashMb, nodeBudget, type Recipe, TYPICAL_LEGAL_MOVES } from '../recipe/recipe.js';
import type { TeacherPool } from '../teacher/pool.js';
import { type OwnEngine, startEngines, startEnginesFor } from '../teacher/start.js';
import { formatCount, formatDuration, plural } from '../text.js';
import { type Case, CaseMaker, keyOfCase, type MeasuredRow, measureCase } from './cases.js';
import { MEASURE_NAMES } from './measures.js';
import { masked, unmaskedLabel } from './stored-predictions.js';
import { type Figures, tallyCases } from './tally.js';
import { layoutOf, readScoredRows } from './target.js';

const LEAST_NODES_PER_MOVE = 30_000;
const TIMING_NODES_PER_MOVE = 2000;
const TIMED_ROWS_PER_ENGINE = 3;

export interface AuditOptions extends OwnEngine {
  rows: number;
  seed: number;
  worst: number;
  nodesPerMove?: number | undefined;
  chess960?: boolean | undefined;
  dryRun?: boolean | undefined;
}

interface AuditPlan {
  rows: number;
  nodes_per_move: number;
  estimated_seconds: number;
}

type Audit = AuditPlan & Figures & { engine_id: string; worst: MeasuredRow[] };

/** The rows that are audited. */
type Sample = { source: ScoredFolder; chess960: boolean; cases: Case[] };

/** The engines that search them deeply. */
type Judge = { pool: TeacherPool; recipe: Recipe };

/** Rows without a legal move have no label to be wrong, and are left out. */
async function drawSample(source: ScoredFolder, options: AuditOptions, context: JobContext): Promise<Sample> {
  const layout = layoutOf(source, options.chess960 === true, context);
  const maker = new CaseMaker(layout);
  const cases: Case[] = [];
  for await (const rows of readScoredRows(source, [], drawRows(source.rows, options.rows, `${options.seed}:audit`))) {
    context.signal.throwIfAborted();
    const made = rows.map((row) => maker.require(row, 'Correct it, or draw other rows with --seed'));
    cases.push(...made.filter(({ game }) => game.legalMoves.size));
  }
  if (!cases.length) throw new InputError(`no row drawn from ${source.folder} has a legal move. Raise --rows.`);
  return { source, chess960: layout.chess960, cases };
}

/** Starts engines under the dataset's own formula and engine options, with every move searched. */
async function startJudge({ source, chess960, cases }: Sample, nodes: number, own: OwnEngine, context: JobContext) {
  const { manifest, policy } = source;
  const budget = { nodes: null, nodes_per_move: nodes };
  const search = { multipv: 'all', threads: 1, search_played: false, hash_mb: defaultHashMb(budget) } as const;
  const recipe: Recipe = { ...(manifest?.recipe ?? DEFAULT_RECIPE), ...policy, ...budget, ...search, chess960 };
  // An old engine cannot see its own blind spots, so having made the labels does not make it the judge.
  const engine_builds = manifest?.engine_builds.filter(({ name }) => isBundledName(name)) ?? [];
  const pool = manifest
    ? await startEnginesFor({ ...manifest, recipe, engine_builds }, own, cases.length, context)
    : await startEngines({ ...own, recipe, engineOptions: [], positions: cases.length }, context);
  return { pool, recipe };
}

/** What the pool would take for all cases, from timing a few. */
async function estimateSeconds(pool: TeacherPool, cases: Case[]): Promise<number> {
  const label = (some: Case[]) => Promise.all(some.map(({ game }) => pool.label({ fen: game.position.fen })));
  const countMoves = (some: Case[]): number => some.reduce((sum, { game }) => sum + game.legalMoves.size, 0);
  const timed = cases.slice(0, TIMED_ROWS_PER_ENGINE * pool.size);
  // WebAssembly gets faster during its first searches.
  await label(timed.slice(0, pool.size));
  const start = performance.now();
  await label(timed);
  return (((performance.now() - start) / 1000) * countMoves(cases)) / countMoves(timed);
}

/** The deep search is the reference, and the stored label is the prediction. */
async function measureLabel(one: Case, { pool, recipe }: Judge): Promise<MeasuredRow> {
  const label = await pool.label({ fen: one.game.position.fen });
  if (!label.ok)
    throw new PositionError(
      `row ${one.row.index} could not be searched: ${label.reason}. Try a longer --engine-timeout.`,
    );
  const reference = { moves: teacherMoves(label.value, recipe), cpScale: recipe.cp_scale };
  return must(measureCase({ ...one, reference }, [masked(one.game, unmaskedLabel(must(one.reference)))]));
}

async function measureLabels({ source, cases }: Sample, judge: Judge, worst: number, context: JobContext) {
  const { folder, manifest } = source;
  const { engine_id } = judge.pool.build;
  const other = manifest?.engine_builds.find((build) => build.engine_id !== engine_id);
  if (other)
    context.log.warn(
      `${folder} has labels by ${describeEngine(other)}, so the figures include how the engines differ.`,
    );
  const journal = await Journal.open<MeasuredRow>(
    'audit',
    [resolve(folder), judge.recipe, engine_id, MEASURE_NAMES],
    context,
  );
  const done = cases.filter((one) => journal.find(keyOfCase(one))).length;
  return withProgress(context, { title: 'Auditing', unit: 'rows', total: cases.length, done }, (progress) => {
    const remember = (one: Case): Promise<MeasuredRow> =>
      journal.remember(keyOfCase(one), () => measureLabel(one, judge).finally(() => progress.advance()));
    const batches = cases.map((one) => [one]);
    return tallyCases(batches, (batch) => Promise.all(batch.map(remember)), { ahead: Infinity, worst }, context);
  }).finally(() => journal.close());
}

export async function audit(
  folder: string,
  options: AuditOptions,
  context: JobContext,
): Promise<PartialResult<Audit | AuditPlan>> {
  const source = await openScoredFolder(folder, context);
  if (!source.manifest) context.log.noEffect(['--engine-option'], 'without a manifest that records the option');
  // Each move gets at least what the whole position had.
  const own = source.manifest ? nodeBudget(source.manifest.recipe, TYPICAL_LEGAL_MOVES) : 0;
  const { nodesPerMove = Math.max(LEAST_NODES_PER_MOVE, own) } = options;
  const sample = await drawSample(source, options, context);

  // Shallow searches are timed, and the time is scaled by the nodes.
  const shallow = Math.min(nodesPerMove, TIMING_NODES_PER_MOVE);
  const { pool } = await startJudge(sample, shallow, options, { ...context, log: SILENT });
  const seconds = (nodesPerMove / shallow) * (await estimateSeconds(pool, sample.cases).finally(() => pool.close()));
  const plan = { rows: sample.cases.length, nodes_per_move: nodesPerMove, estimated_seconds: seconds };
  if (options.dryRun) return { result: plan, failure: undefined };
  context.log.note(describePlan(plan));

  const judge = await startJudge(sample, nodesPerMove, options, context);
  const work = measureLabels(sample, judge, options.worst, context);
  const { all, worst, failure } = await work.finally(() => judge.pool.close());
  if (!all.rows) throw failure;
  return { result: { ...plan, ...all, engine_id: judge.pool.build.engine_id, worst }, failure };
}

export const describePlan = ({ rows, nodes_per_move, estimated_seconds }: AuditPlan): string =>
  `Searching ${plural(rows, 'row')} at ${formatCount(nodes_per_move)} nodes per move will take about ${formatDuration(estimated_seconds)}.`;
