// Checks a whole plan before any engine time is spent on it, and settles each row's split.

import { type JobContext, withProgress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import type { PlanRow } from '../dataset/row.js';
import { InputError, must } from '../errors.js';
import { gapsIn, type RowRange } from '../io/ranges.js';
import { KeySpill, Numbering } from '../io/spill.js';
import { MAX_ROW_BYTES } from '../io/table/columns.js';
import { type Splitting, splitOfGame } from '../splits/assign.js';
import { MAX_SPLITS } from '../splits/names.js';
import { formatBytes, formatCount, plural, quote } from '../text.js';
import type { Plan } from './plan.js';
import type { ParsedRow } from './row.js';

const LISTED = 20;
const NO_SPLIT = 0;
const REPEATS = 128;

/** What is known only after reading the whole plan. A resumed run loads it instead of checking again. */
export interface PlanCheck {
  range: RowRange;
  invalidRows: number;
  firstInvalid: Rejection[];
  droppedRights: number;
  /** Rows whose FEN another row has too. */
  repeatingRows: number;
  /** The splits that the plan gives. The first name is empty and means that none is given. */
  splitNames: string[];
  /** No row of the range needs a split by hash. */
  givesAllSplits: boolean;
  /** One byte per row of the range: the number of the split that it takes from its game, and the `REPEATS` bit. */
  marks: Uint8Array;
}

async function describeLeaks(plan: Plan, leaks: [number, number][], count: number): Promise<string> {
  const ranges = [...new Set(leaks.flat())].sort((a, b) => a - b).map((first) => ({ first, end: first + 1 }));
  const rows = new Map<number, ParsedRow>();
  for await (const batch of plan.read(ranges)) for (const row of batch) if ('fen' in row) rows.set(row.index, row);
  const where = ({ givenSplit, index, line }: ParsedRow): string => `${givenSplit} at ${plan.placeOf(index, line)}`;
  const lines = leaks
    .sort((a, b) => a[0] - b[0])
    .map((pair) => pair.map((index) => must(rows.get(index))))
    .map((pair) => `  game ${quote(must(pair[0]).game)}: ${pair.map(where).join(', and ')}`);
  return [
    `${plural(count, 'game')} in ${plan.path} would leak, being in two splits:`,
    ...lines,
    'Give each game one split, or leave the split empty to have one assigned.',
  ].join('\n');
}

/** Refuses a game in two splits, and gives each row without a split the split of its game. */
async function settleSplits(plan: Plan, games: KeySpill, check: PlanCheck, signal: AbortSignal): Promise<void> {
  const { range, marks } = check;
  const leaks: [number, number][] = [];
  let leakCount = 0;
  const isOwn = (row: number): boolean => row >= range.first && row < range.end;
  await games.forEachGroup((tags, rows) => {
    const given = tags.findIndex((tag) => tag !== NO_SPLIT);
    if (!rows.some(isOwn)) return;
    if (given < 0) {
      check.givesAllSplits = false;
      return;
    }
    const other = tags.findIndex((tag) => tag !== NO_SPLIT && tag !== tags[given]);
    if (other >= 0 && ++leakCount <= LISTED) leaks.push([must(rows[given]), must(rows[other])]);
    for (const [at, row] of rows.entries())
      if (tags[at] === NO_SPLIT && isOwn(row)) marks[row - range.first] = must(tags[given]);
  }, signal);
  if (leakCount) throw new InputError(await describeLeaks(plan, leaks, leakCount));
}

function markRepeats(fens: KeySpill, check: PlanCheck, signal: AbortSignal): Promise<void> {
  const { range, marks } = check;
  return fens.forEachGroup((_, rows) => {
    if (rows.length === 1) return;
    check.repeatingRows += rows.length;
    for (const row of rows) marks[row - range.first] = must(marks[row - range.first]) | REPEATS;
  }, signal);
}

export function repeats({ range, marks }: PlanCheck, index: number): boolean {
  return must(marks[index - range.first]) >= REPEATS;
}

function refuseLargeRow(plan: Plan, row: ParsedRow): void {
  const bytes = plan.bytesOf(row);
  if (bytes <= MAX_ROW_BYTES) return;
  throw new InputError(
    `${plan.placeOf(row.index, row.line)}: the row takes ${formatBytes(bytes)}, over the limit of ${MAX_ROW_BYTES >> 20} MiB. ` +
      'Drop its large column, and join that to the dataset afterwards by plan_index.',
  );
}

export async function checkPlan(plan: Plan, range: RowRange, context: JobContext): Promise<PlanCheck> {
  const { signal } = context;
  const splits = new Numbering();
  splits.numberOf('');
  const total = range.end - range.first;
  const check: PlanCheck = {
    range,
    invalidRows: 0,
    firstInvalid: [],
    droppedRights: 0,
    repeatingRows: 0,
    splitNames: splits.names,
    givesAllSplits: plan.hasSplits,
    marks: new Uint8Array(total),
  };
  const games = new KeySpill();
  const fens = new KeySpill();
  const addGame = ({ game, givenSplit = '', index, line }: ParsedRow): void => {
    games.add(game, splits.numberOf(givenSplit), index);
    if (splits.names.length <= MAX_SPLITS + 1) return;
    throw new InputError(
      `${plan.placeOf(index, line)}: the plan has over ${MAX_SPLITS} splits. Rename the "split" column if it means something else.`,
    );
  };
  try {
    await withProgress(context, { title: 'Checking plan', unit: 'rows', total }, async (progress) => {
      let lacksSplits = false;
      for await (const batch of progress.track(plan.read(total ? [range] : []))) {
        for (const row of batch) {
          if ('reason' in row) {
            if (++check.invalidRows <= LISTED) check.firstInvalid.push(row);
            continue;
          }
          refuseLargeRow(plan, row);
          if (row.droppedRights) check.droppedRights++;
          if (plan.hasSplits) addGame(row);
          lacksSplits ||= plan.hasSplits && !row.givenSplit;
          fens.add(row.fen, 0, row.index);
        }
      }
      // A row without a split takes its game's, which another part of the plan may give.
      const elsewhere = lacksSplits ? gapsIn({ first: 0, end: plan.rows }, [range]) : [];
      for await (const batch of plan.read(elsewhere)) {
        signal.throwIfAborted();
        for (const row of batch) if ('fen' in row && row.givenSplit) addGame(row);
      }
      await settleSplits(plan, games, check, signal);
      await markRepeats(fens, check, signal);
    });
  } finally {
    games.close();
    fens.close();
  }
  return check;
}

export function listRejections(plan: Plan, first: readonly Rejection[], count: number): string {
  const lines = first
    .slice(0, LISTED)
    .map(({ plan_index, line, input, reason }) => `  ${plan.placeOf(plan_index, line)}: ${reason}: ${quote(input)}`);
  return [...lines, ...(count > lines.length ? [`  and ${formatCount(count - lines.length)} more`] : [])].join('\n');
}

export function invalidRowsError(plan: Plan, { invalidRows, firstInvalid }: PlanCheck, wayOut: string): InputError {
  const list = listRejections(plan, firstInvalid, invalidRows);
  return new InputError(`${plan.path} has ${plural(invalidRows, 'invalid row')}:\n${list}\n${wayOut}`);
}

/** A plan that has passed its check. */
export interface CheckedPlan {
  plan: Plan;
  check: PlanCheck;
  splitting: Splitting;
}

/** The rows within sorted ranges, each with its split: the given one, else its game's, else one by hash. */
export async function* readCheckedRows(
  { plan, check, splitting }: CheckedPlan,
  ranges: readonly RowRange[],
): AsyncGenerator<(PlanRow | Rejection)[]> {
  for await (const batch of plan.read(ranges)) {
    yield batch.map((row) => {
      if ('reason' in row) return row;
      const { index, fen, game, extras } = row;
      const inherited = check.splitNames[must(check.marks[index - check.range.first]) % REPEATS];
      return { index, fen, split: row.givenSplit ?? (inherited || splitOfGame(game, splitting)), game, extras };
    });
  }
}
