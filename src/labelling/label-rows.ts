// Cuts plan rows into units, has each labelled, and saves each as a checkpoint. A run and `repair` both label through here.

import PQueue from 'p-queue';
import { type JobContext, type Progress, type Task, withProgress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import type { PlanRow } from '../dataset/row.js';
import { must, RunError } from '../errors.js';
import type { RowRange } from '../io/ranges.js';
import { type CheckedPlan, readCheckedRows, repeats } from '../plan/check.js';
import { requestMaker } from '../recipe/label.js';
import type { Recipe } from '../recipe/recipe.js';
import type { Answer } from '../teacher/pool.js';
import { formatCount } from '../text.js';
import type { LabelCache } from './cache.js';
import type { RowOutcome } from './checkpoint.js';

const MAX_FAILURES = 10_000;
/** These keep memory bounded however large --checkpoint-rows or a row is. */
const MAX_UNIT_ROWS = 2000;
const MAX_ROWS_IN_FLIGHT = 16_000;
const MAX_UNIT_BYTES = 8 << 20;
const MAX_BYTES_IN_FLIGHT = 128 << 20;

export interface Labelling {
  task: Task;
  checked: CheckedPlan;
  recipe: Recipe;
  /** The plan rows that no checkpoint covers. */
  gaps: RowRange[];
  /** Default: every row. A checkpoint covers the others too, but holds nothing for them. */
  isWanted?(row: PlanRow | Rejection): boolean;
  unitRows: number;
  cache: LabelCache;
  save(range: RowRange, outcomes: RowOutcome[]): Promise<void>;
  /** Is given the progress and the list of failures, both of which go on changing. */
  onStart?(progress: Progress, failures: readonly Rejection[]): void;
}

/** Consecutive plan rows that are labelled and saved together. */
interface Unit {
  range: RowRange;
  /** The wanted ones. */
  rows: (PlanRow | Rejection)[];
  bytes: number;
}

/** Cuts the rows of the gaps into units, small enough that `concurrency` of them fit in memory. */
export async function* unitsOf(
  { checked, gaps, isWanted, unitRows }: Pick<Labelling, 'checked' | 'gaps' | 'isWanted' | 'unitRows'>,
  concurrency: number,
): AsyncGenerator<Unit> {
  const mostRows = Math.min(unitRows, MAX_UNIT_ROWS, Math.ceil(MAX_ROWS_IN_FLIGHT / concurrency));
  const mostBytes = Math.min(MAX_UNIT_BYTES, MAX_BYTES_IN_FLIGHT / concurrency);
  let unit: Unit | undefined;
  for await (const batch of readCheckedRows(checked, gaps)) {
    for (const row of batch) {
      const index = 'fen' in row ? row.index : row.plan_index;
      if (unit && (unit.range.end !== index || unit.rows.length === mostRows || unit.bytes >= mostBytes)) {
        yield unit;
        unit = undefined;
      }
      unit ??= { range: { first: index, end: index }, rows: [], bytes: 0 };
      unit.range.end++;
      if (isWanted && !isWanted(row)) continue;
      unit.rows.push(row);
      unit.bytes += checked.plan.bytesOf(row);
    }
  }
  if (unit) yield unit;
}

/** A checkpoint covers every row of its range, so a row without an outcome cuts its unit in two. */
export function* finishedParts(
  { range, rows }: Unit,
  outcomes: (RowOutcome | undefined)[],
): Generator<{ range: RowRange; outcomes: RowOutcome[] }> {
  let { first } = range;
  let finished: RowOutcome[] = [];
  for (const [at, row] of rows.entries()) {
    const outcome = outcomes[at];
    if (outcome) finished.push(outcome);
    else if ('fen' in row) {
      if (row.index > first) yield { range: { first, end: row.index }, outcomes: finished };
      first = row.index + 1;
      finished = [];
    }
  }
  if (range.end > first) yield { range: { first, end: range.end }, outcomes: finished };
}

/**
 * Labels and saves the rows in the gaps. Returns those that the engine kept failing on.
 * On any error or interruption it first saves every label that it has.
 */
export function labelRows(job: Labelling, context: JobContext): Promise<Rejection[]> {
  const { checked, cache } = job;
  const { labeller } = cache;
  const requestOf = requestMaker(job.recipe, checked.plan.extraColumns);
  const failures: Rejection[] = [];
  const errors: unknown[] = [];

  async function stop(error: unknown): Promise<void> {
    errors.push(error);
    await labeller.close(error);
  }

  /** Undefined for a row that got no label. */
  async function outcomeOf(
    row: PlanRow,
    pending: Promise<Answer>,
    progress: Progress,
  ): Promise<RowOutcome | undefined> {
    try {
      const answer = await pending;
      progress.advance(1, labeller.status);
      if (answer.ok) return { row, ...answer.value };
      failures.push({ plan_index: row.index, input: row.fen, reason: answer.reason });
      context.log.warn(`row ${row.index} (${row.fen}): ${answer.reason}.`);
    } catch (error) {
      errors[0] ??= error;
    }
    return undefined;
  }

  async function labelUnit(unit: Unit, progress: Progress): Promise<void> {
    const valid = unit.rows.filter((row) => 'fen' in row);
    const requests = valid.map((row) => ({ request: requestOf(row), repeats: repeats(checked.check, row.index) }));
    const answers = cache.labelAll(requests).values();
    const outcomes = await Promise.all(
      unit.rows.map((row) => ('fen' in row ? outcomeOf(row, must(answers.next().value), progress) : row)),
    );
    progress.advance(unit.rows.length - valid.length);
    for (const part of finishedParts(unit, outcomes)) await job.save(part.range, part.outcomes);
    if (failures.length > MAX_FAILURES) {
      throw new RunError(
        `the engine failed on over ${formatCount(MAX_FAILURES)} positions. Try another with --stockfish.`,
      );
    }
  }

  return withProgress(context, job.task, async (progress) => {
    job.onStart?.(progress, failures);
    const queue = new PQueue({ concurrency: labeller.concurrency });
    try {
      for await (const unit of unitsOf(job, labeller.concurrency)) {
        context.signal.throwIfAborted();
        if (errors.length) break;
        queue.concurrency = labeller.concurrency;
        void queue.add(() => labelUnit(unit, progress).catch(stop));
        await queue.onSizeLessThan(1);
      }
    } catch (error) {
      await stop(error);
    }
    await queue.onIdle();
    if (errors.length) throw errors[0];
    return failures.sort((a, b) => a.plan_index - b.plan_index);
  });
}
