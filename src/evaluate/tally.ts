// Adds up the measures of any number of rows in flat memory: their means, overall and by group, and the worst rows.

import { phaseOf } from '../chess/position.js';
import type { JobContext } from '../context.js';
import { InputError, must } from '../errors.js';
import { bandStart, RATING_BAND } from '../games/rating-band.js';
import { compareNames } from '../io/files.js';
import { inOrder } from '../io/in-order.js';
import { KeySpill, Numbering } from '../io/spill.js';
import type { Cell } from '../io/table/columns.js';
import { ClusteredMean } from '../numbers.js';
import { FailureCount, failureOf, orPositionError } from '../partial-result.js';
import { bareName } from '../plan/table.js';
import { formatCount, quote } from '../text.js';
import { type Case, type MeasuredRow, NO_ANSWER } from './cases.js';
import { MEASURE_NAMES, type Measure, type Measures } from './measures.js';
import type { Layout } from './target.js';

const MAX_GROUPS = 1000;
/** The group of rows whose cell is empty. */
const NONE = '(none)';

/** What every row has, with or without a column. */
const OF_ANY_ROW: Record<string, (one: Case) => Cell> = {
  split: ({ row }) => row.split,
  source_game_id: ({ row }) => row.game,
  phase: ({ game }) => phaseOf(game.chess),
};

function namesOf(cell: Cell | undefined, column: string): string[] {
  if (cell === null || cell === undefined || cell === '') return [];
  if (Array.isArray(cell)) return cell.flatMap((item) => namesOf(item, column));
  if (/(elo|rating)$/.test(column) && Number(cell) > 0) {
    const least = bandStart(Number(cell));
    return [`${least}-${least + RATING_BAND - 1}`];
  }
  const text = typeof cell === 'object' ? JSON.stringify(cell) : String(cell);
  // A Lichess puzzle has several of each.
  if (column === 'themes' || column === 'openingtags') return text.match(/[^\s,;"'[\]]+/g) ?? [];
  // pandas writes a list into CSV as Python prints it.
  const isList = /^\[(('[^']*'|"[^"]*")[,\s]*)*\]$/.test(text);
  return isList ? Array.from(text.matchAll(/'[^']*'|"[^"]*"/g), ([item]) => item.slice(1, -1)) : [text];
}

export interface Breakdown {
  /** As the target spells it. */
  column: string;
  groupsOf(one: Case): string[];
}

export function breakdownBy(wanted: string, { path, columns }: Layout): Breakdown {
  const stored = columns.map(({ name }) => name).filter((name) => name !== 'teacher_moves');
  const names = [...new Set([...stored, ...Object.keys(OF_ANY_ROW)])];
  const column = names.includes(wanted) ? wanted : names.find((name) => bareName(name) === bareName(wanted));
  if (!column)
    throw new InputError(`${path} has no column ${quote(wanted)}. --by takes one of ${quote(names.join(', '), 600)}.`);
  const derive = stored.includes(column) ? undefined : OF_ANY_ROW[column];
  const bare = bareName(column);
  const seen = new Set<string>();
  const groupsOf = (one: Case): string[] => {
    const named = namesOf(derive ? derive(one) : one.row.cells.get(column), bare);
    const groups = named.length ? [...new Set(named)] : [NONE];
    for (const group of groups) seen.add(group);
    if (seen.size <= MAX_GROUPS) return groups;
    throw new InputError(`${quote(column)} has over ${formatCount(MAX_GROUPS)} values. Give --by a column with fewer.`);
  };
  return { column, groupsOf };
}

/** A measure that no row has is left out. Standard errors are clustered by game, so one game gives null. */
export type Figures = { rows: number; games: number } & { [Name in Measure]?: number } & {
  [Name in Measure as `${Name}_se`]?: number | null;
} & { [Name in Measure as `${Name}_rows`]?: number };

export type GroupFigures = { group: string } & Figures;

/** Each group has a mean for every measure, and a last one that counts its rows. */
const MEANS = MEASURE_NAMES.length + 1;

/** A spill holds whole numbers, so a measure goes into it as the bits of a float32. */
const float = new Float32Array(1);
const bits = new Uint32Array(float.buffer);

export class MeasureTally {
  /** By game, whose rows may lie anywhere. The tag numbers a mean: first those of all rows, and then each group's. */
  private readonly spill = new KeySpill();
  private readonly groups = new Numbering();

  add(game: string, measures: Measures, groups: readonly string[] = []): void {
    const firsts = [0, ...groups.map((group) => MEANS * (1 + this.groups.numberOf(group)))];
    for (const [at, value] of [...MEASURE_NAMES.map((name) => measures[name]), 1].entries()) {
      if (value === undefined) continue;
      float[0] = value;
      for (const first of firsts) this.spill.add(game, first + at, bits[0] as number);
    }
  }

  /** It takes no signal, since an interrupted command shows its figures too. */
  async result(): Promise<{ all: Figures; groups: GroupFigures[] }> {
    const { names } = this.groups;
    const means = Array.from({ length: MEANS * (1 + names.length) }, () => new ClusteredMean());
    await this.spill.forEachGroup((tags, values) => {
      const sums = new Map<number, [total: number, count: number]>();
      for (const [at, tag] of tags.entries()) {
        const [total, count] = sums.get(tag) ?? [0, 0];
        bits[0] = values[at] as number;
        sums.set(tag, [total + (float[0] as number), count + 1]);
      }
      for (const [tag, [total, count]] of sums) must(means[tag]).addCluster(total, count);
    });
    function figuresAt(first: number): Figures {
      const { count: rows, clusters: games } = must(means[first + MEASURE_NAMES.length]);
      const figures: Figures = { rows, games };
      for (const [at, name] of MEASURE_NAMES.entries()) {
        const { mean, standardError, count } = must(means[first + at]);
        if (mean === null) continue;
        figures[name] = mean;
        figures[`${name}_se`] = standardError;
        if (count < rows) figures[`${name}_rows`] = count;
      }
      return figures;
    }
    const groups = names.map((group, number) => ({ group, ...figuresAt(MEANS * (1 + number)) }));
    return { all: figuresAt(0), groups: groups.sort((a, b) => compareNames(a.group, b.group)) };
  }

  close(): void {
    this.spill.close();
  }
}

/** By the first of these that the row has. 0 is as good as can be. */
function badnessOf(row: Measures): number {
  if (row.top_move_loss !== undefined) return row.top_move_loss;
  const share = row.points ?? row.solved;
  if (share !== undefined) return 1 - share;
  return -(row.played_move_log_likelihood ?? (row.played_move_agreement ?? 1) - 1);
}

export class WorstRows {
  private readonly kept: MeasuredRow[] = [];

  constructor(private readonly size: number) {}

  add(row: MeasuredRow): void {
    if (this.size && badnessOf(row) > 0 && this.kept.push(row) > 2 * this.size) this.result();
  }

  /** The worst first. Equally bad rows stay in the order in which they came. */
  result(): MeasuredRow[] {
    this.kept.sort((a, b) => badnessOf(b) - badnessOf(a)).splice(this.size);
    return this.kept;
  }
}

/** Null stands for a case without a prediction. */
export type MeasuredBatch = (MeasuredRow | null)[];

interface TallyOptions {
  /** How many batches may be under way. */
  ahead: number;
  worst: number;
  breakdown?: Breakdown | undefined;
  /** Sees each case that is measured. */
  onRow?(one: Case, row: MeasuredRow): void;
}

/** Goes on past a batch that an engine fails on. After any other `failure`, the figures are those of the rows so far. */
export async function tallyCases(
  batches: AsyncIterable<Case[]> | Iterable<Case[]>,
  measureBatch: (cases: Case[]) => Promise<MeasuredBatch>,
  { ahead, worst, breakdown, onRow }: TallyOptions,
  { log, signal }: JobContext,
) {
  const tally = new MeasureTally();
  const worstRows = new WorstRows(worst);
  const failures = new FailureCount('row', log);
  const counts = { unanswered: 0, unpredicted: 0 };
  function add(one: Case, row: MeasuredRow | null | undefined): void {
    if (!row) return void counts.unpredicted++;
    if (row.move === NO_ANSWER) counts.unanswered++;
    tally.add(one.row.game, row, breakdown?.groupsOf(one));
    worstRows.add(row);
    onRow?.(one, row);
  }
  async function addAll(): Promise<void> {
    const start = async (cases: Case[]) => ({ cases, rows: await orPositionError(measureBatch(cases)) });
    for await (const { cases, rows } of inOrder(batches, start, ({ length }) => length < ahead)) {
      signal.throwIfAborted();
      if (failures.succeeded(rows)) for (const [at, one] of cases.entries()) add(one, rows[at]);
    }
  }
  try {
    const failure = (await failureOf(addAll(), signal)) ?? failures.error;
    return { ...(await tally.result()), ...counts, failed: failures.count, worst: worstRows.result(), failure };
  } finally {
    tally.close();
  }
}
