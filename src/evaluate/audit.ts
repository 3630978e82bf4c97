// `audit`: searches a sample of a dataset far deeper, and measures the stored labels against that.

import { resolve } from 'node:path';
import { type JobContext, SILENT, withProgress } from '../context.js';
import { teacherMoves } from '../dataset/row.js';
import { openScoredFolder, type ScoredFolder } from '../dataset/scored.js';
import { InputError, must } from '../errors.js';
import { inOrder } from '../io/in-order.js';
import { Journal } from '../io/journal.js';
import { FailureCount, failureOf, orPositionError, PositionError, type SoFar } from '../partial.js';
import { drawRows } from '../random.js';
import { nodeBudget } from '../recipe/budget.js';
import { describeEngine, isBundledName } from '../recipe/build.js';
import type { Label } from '../recipe/label.js';
import { DEFAULT_RECIPE, defaultHashMb, type Recipe, TYPICAL_LEGAL_MOVES } from '../recipe/recipe.js';
import type { EnginePool } from '../teacher/pool.js';
import { type OwnEngine, startEngines, startEnginesFor } from '../teacher/start.js';
import { formatCount, formatDuration, plural } from '../text.js';
import { type Case, CaseMaker, keyOfCase, measureCase } from './cases.js';
import { type Figures, type MeasuredRow, MeasureTally, WorstRows } from './measure-tally.js';
import { type Layout, layoutOf, readScoredRows } from './target.js';
import { masked, unmaskedLabel } from './unmasked.js';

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

export interface AuditPlan {
  rows: number;
  nodes_per_move: number;
  estimated_seconds: number;
}

export type Audit = AuditPlan & Figures & { engine_id: string; worst: MeasuredRow[] };

class Auditor {
  private readonly layout: Layout;

  constructor(
    private readonly source: ScoredFolder,
    private readonly options: AuditOptions,
    private readonly context: JobContext,
  ) {
    this.layout = layoutOf(source, options.chess960 === true, context);
  }

  /** Rows without a legal move have no label to be wrong, and are left out. */
  async drawSample(): Promise<Case[]> {
    const { source, options } = this;
    const maker = new CaseMaker(this.layout);
    const cases: Case[] = [];
    for await (const rows of readScoredRows(source, [], drawRows(source.rows, options.rows, `${options.seed}:audit`))) {
      this.context.signal.throwIfAborted();
      const made = rows.map((row) => maker.require(row, 'Correct it, or draw other rows with --seed'));
      cases.push(...made.filter(({ game }) => game.legalMoves.size));
    }
    if (!cases.length) throw new InputError(`no row drawn from ${source.folder} has a legal move. Raise --rows.`);
    return cases;
  }

  /** Times a few shallow searches on the same engines, and scales that by the nodes. */
  async estimateSeconds(cases: Case[], nodesPerMove: number): Promise<number> {
    const timing = Math.min(nodesPerMove, TIMING_NODES_PER_MOVE);
    const pool = await this.startEngines(this.recipeAt(timing), cases.length, { ...this.context, log: SILENT });
    try {
      const timed = cases.slice(0, TIMED_ROWS_PER_ENGINE * pool.size);
      // WebAssembly gets faster during its first searches.
      await Promise.all(timed.slice(0, pool.size).map((one) => pool.label({ fen: one.game.position.fen })));
      const start = performance.now();
      await Promise.all(timed.map((one) => pool.label({ fen: one.game.position.fen })));
      const movesIn = (some: Case[]): number => some.reduce((sum, { game }) => sum + game.legalMoves.size, 0);
      return (((performance.now() - start) / 1000) * movesIn(cases) * nodesPerMove) / (movesIn(timed) * timing);
    } finally {
      await pool.close();
    }
  }

  async run(cases: Case[], nodesPerMove: number): Promise<SoFar<Omit<Audit, 'nodes_per_move' | 'estimated_seconds'>>> {
    const { source, context } = this;
    const recipe = this.recipeAt(nodesPerMove);
    const pool = await this.startEngines(recipe, cases.length, context);
    const { engine_id } = pool.build;
    const [tally, worst] = [new MeasureTally(), new WorstRows(this.options.worst)];
    try {
      const other = source.manifest?.engine_builds.find((build) => build.engine_id !== engine_id);
      if (other) {
        context.log.warn(
          `${source.folder} has labels by ${describeEngine(other)}, so the figures include how the engines differ.`,
        );
      }
      const { result: rows, failure } = await this.measureAll(cases, pool, recipe);
      for (const [at, row] of rows.entries()) {
        if (!row) continue;
        tally.add(must(cases[at]).row.game, row);
        worst.add(row);
      }
      const { all } = await tally.result();
      if (!all.rows) throw failure;
      return { result: { ...all, engine_id, worst: worst.result() }, failure };
    } finally {
      tally.close();
      await pool.close();
    }
  }

  /** A case that failed, or was not reached, has no measures. */
  private async measureAll(
    cases: Case[],
    pool: EnginePool,
    recipe: Recipe,
  ): Promise<SoFar<(MeasuredRow | undefined)[]>> {
    const { source, context } = this;
    const identity = [resolve(source.folder), recipe, pool.build.engine_id];
    const journal = await Journal.open<MeasuredRow>('audit', identity, context);
    const rows = cases.map((one) => journal.find(keyOfCase(one)));
    const failures = new FailureCount('row', context.log);
    const task = { title: 'Auditing', unit: 'rows', total: cases.length, done: rows.filter(Boolean).length } as const;
    const work = withProgress(context, task, async (progress) => {
      const measureOne = async ([at, one]: [number, Case]): Promise<void> => {
        if (rows[at]) return;
        const deep = { moves: teacherMoves(await this.search(pool, one), recipe), cpScale: recipe.cp_scale };
        rows[at] = must(measureCase({ ...one, reference: deep }, [masked(one, unmaskedLabel(must(one.reference)))]));
        journal.add(keyOfCase(one), rows[at]);
        progress.advance();
      };
      for await (const outcome of inOrder(
        cases.entries(),
        (entry) => orPositionError(measureOne(entry)),
        () => true,
      ))
        failures.succeeded(outcome);
    });
    const failure = (await failureOf(work, context.signal)) ?? failures.error;
    journal.close();
    return { result: rows, failure };
  }

  /** The dataset's own formula and engine options, with every move searched. */
  private recipeAt(nodesPerMove: number): Recipe {
    const { manifest, policy } = this.source;
    const budget = { nodes: null, nodes_per_move: nodesPerMove };
    const search = { multipv: 'all', threads: 1, search_played: false, hash_mb: defaultHashMb(budget) } as const;
    return { ...(manifest?.recipe ?? DEFAULT_RECIPE), ...policy, ...budget, ...search, chess960: this.layout.chess960 };
  }

  private startEngines(recipe: Recipe, positions: number, context: JobContext): Promise<EnginePool> {
    const { source, options } = this;
    // An old engine cannot see its own blind spots, so it is not taken for having made the labels.
    const engine_builds = source.manifest?.engine_builds.filter(({ name }) => isBundledName(name)) ?? [];
    return source.manifest
      ? startEnginesFor({ ...source.manifest, recipe, engine_builds }, options, positions, context)
      : startEngines({ ...options, recipe, engineOptions: [], positions }, context);
  }

  private async search(pool: EnginePool, { row, game }: Case): Promise<Label> {
    const result = await pool.label({ fen: game.position.fen });
    if (result.ok) return result.value;
    throw new PositionError(`row ${row.index} could not be searched: ${result.reason}. Try a longer --engine-timeout.`);
  }
}

export async function audit(
  folder: string,
  options: AuditOptions,
  context: JobContext,
): Promise<SoFar<Audit | AuditPlan>> {
  const source = await openScoredFolder(folder, context);
  if (!source.manifest) context.log.noEffect(['--engine-option'], 'without a manifest that records the option');
  // Each move gets at least what the whole position had.
  const own = source.manifest ? nodeBudget(source.manifest.recipe, TYPICAL_LEGAL_MOVES) : 0;
  const { nodesPerMove = Math.max(LEAST_NODES_PER_MOVE, own) } = options;
  const auditor = new Auditor(source, options, context);
  const cases = await auditor.drawSample();
  const seconds = await auditor.estimateSeconds(cases, nodesPerMove);
  const plan = { rows: cases.length, nodes_per_move: nodesPerMove, estimated_seconds: seconds };
  if (options.dryRun) return { result: plan, failure: undefined };
  context.log.note(describePlan(plan));
  const { result, failure } = await auditor.run(cases, nodesPerMove);
  return { result: { ...plan, ...result }, failure };
}

export const describePlan = ({ rows, nodes_per_move, estimated_seconds }: AuditPlan): string =>
  `Searching ${plural(rows, 'row')} at ${formatCount(nodes_per_move)} nodes per move will take about ${formatDuration(estimated_seconds)}.`;
