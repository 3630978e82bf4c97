import PQueue from 'p-queue';
import { must, RunError } from '../errors.js';
import type { Answer, Labeller } from '../labeller/labeller.js';
import type { PlanRow, Rejection, RowRange } from '../plan-row.js';
import type { LabelRequest } from '../recipe/label.js';
import { formatCount } from '../text.js';
import { indexOf, type Outcome } from './checkpoint.js';

const MAX_FAILURES = 10_000;
/** Keeps memory bounded however large --checkpoint-rows is. */
const MAX_UNIT_ROWS = 2000;
const MAX_ROWS_IN_FLIGHT = 16_000;

/** A plan row that this run has no use for. It still belongs to a unit, so that ranges stay whole. */
export interface Skipped {
  skipped: number;
}

export type Entry = PlanRow | Rejection | Skipped;

export interface UnitWork {
  entries: AsyncIterable<Entry[]>;
  unitRows: number;
  labeller: Labeller;
  requestOf(row: PlanRow): LabelRequest;
  save(range: RowRange, outcomes: Outcome[]): Promise<void>;
  onRow(): void;
  onFailure?(failure: Rejection): void;
  signal: AbortSignal;
}

const entryIndex = (entry: Entry): number =>
  'fen' in entry ? entry.index : 'skipped' in entry ? entry.skipped : entry.plan_index;

/** Cuts entries into units: runs of consecutive plan rows, with at most `size` that need saving. */
async function* unitsOf(
  batches: AsyncIterable<Entry[]>,
  size: number,
): AsyncGenerator<{ range: RowRange; entries: Entry[] }> {
  let unit: { range: RowRange; entries: Entry[] } | undefined;
  for await (const batch of batches) {
    for (const entry of batch) {
      const index = entryIndex(entry);
      if (unit && (unit.range.end !== index || unit.entries.length === size)) {
        yield unit;
        unit = undefined;
      }
      unit ??= { range: { first: index, end: index }, entries: [] };
      unit.range.end++;
      if (!('skipped' in entry)) unit.entries.push(entry);
    }
  }
  if (unit) yield unit;
}

/** Saves each stretch between the holes that failed or unfinished rows leave. */
async function saveAround(work: UnitWork, range: RowRange, outcomes: Outcome[], holes: number[]): Promise<void> {
  let { first } = range;
  let next = 0;
  for (const end of [...holes, range.end]) {
    const from = next;
    while (next < outcomes.length && indexOf(must(outcomes[next])) < end) next++;
    if (end > first) await work.save({ first, end }, outcomes.slice(from, next));
    first = end + 1;
  }
}

/**
 * Labels plan rows and saves them, a unit at a time. Returns the rows that the engine kept failing on.
 * On any error or interruption it first saves all that is finished.
 */
export async function labelUnits(work: UnitWork): Promise<Rejection[]> {
  const { labeller, signal } = work;
  const failures: Rejection[] = [];
  const errors: unknown[] = [];
  const stop = async (error: unknown): Promise<void> => {
    errors.push(error);
    await labeller.close(error);
  };

  const counted = (answer: Answer): Answer => {
    work.onRow();
    return answer;
  };

  async function labelUnit(range: RowRange, entries: Entry[]): Promise<void> {
    const rows = entries.filter((entry) => 'fen' in entry);
    const answers = labeller.label(rows.map(work.requestOf));
    const settled = await Promise.allSettled(answers.map((answer) => answer.then(counted)));
    const outcomes: Outcome[] = [];
    const holes: number[] = [];
    let next = 0;
    for (const entry of entries) {
      if ('reason' in entry) {
        outcomes.push(entry);
        work.onRow();
      }
      if (!('fen' in entry)) continue;
      const answer = must(settled[next++]);
      if (answer.status === 'fulfilled' && answer.value.ok) {
        outcomes.push({ row: entry, ...answer.value.value });
        continue;
      }
      holes.push(entry.index);
      if (answer.status === 'rejected') errors[0] ??= answer.reason;
      else if (!answer.value.ok) {
        failures.push({ plan_index: entry.index, input: entry.fen, reason: answer.value.reason });
        work.onFailure?.(must(failures.at(-1)));
      }
    }
    await saveAround(work, range, outcomes, holes);
    if (failures.length > MAX_FAILURES) {
      throw new RunError(
        `the engine failed on over ${formatCount(MAX_FAILURES)} positions. Try another with --stockfish.`,
      );
    }
  }

  const unitRows = Math.min(work.unitRows, MAX_UNIT_ROWS, Math.ceil(MAX_ROWS_IN_FLIGHT / labeller.width));
  const queue = new PQueue({ concurrency: labeller.width });
  try {
    for await (const { range, entries } of unitsOf(work.entries, unitRows)) {
      signal.throwIfAborted();
      if (errors.length) break;
      queue.concurrency = labeller.width;
      void queue.add(() => labelUnit(range, entries).catch(stop));
      await queue.onSizeLessThan(1);
    }
  } catch (error) {
    await stop(error);
  }
  await queue.onIdle();
  if (errors.length) throw errors[0];
  return failures.sort((a, b) => a.plan_index - b.plan_index);
}
