// Means of the measures over any number of rows, overall and by group, in flat memory; and the worst rows.

import { ClusteredMean } from '../clustered-mean.js';
import { must } from '../errors.js';
import { KeySpill, Numbering } from '../io/spill.js';
import { MEASURES, type Measure, type Measures } from './measures.js';

/** A measure that no row has is left out. Standard errors are clustered by game, so one game gives null. */
export type Figures = { rows: number; games: number } & { [Name in Measure]?: number } & {
  [Name in Measure as `${Name}_se`]?: number | null;
} & { [Name in Measure as `${Name}_rows`]?: number };

/** Each group has a slot for every measure, and a last one that counts its rows. */
const SLOTS = MEASURES.length + 1;

/** A spill holds whole numbers, so a measure goes into it as the bits of a float32. */
const float = new Float32Array(1);
const bits = new Uint32Array(float.buffer);

export class MeasureTally {
  /** By game, whose rows may lie anywhere. The tag is the slot, and the slots of all rows come before the groups'. */
  private readonly spill = new KeySpill();
  private readonly groups = new Numbering();

  get groupCount(): number {
    return this.groups.names.length;
  }

  add(game: string, measures: Measures, groups: readonly string[] = []): void {
    const firsts = [0, ...groups.map((group) => SLOTS * (1 + this.groups.numberOf(group)))];
    for (const [slot, value] of [...MEASURES.map((name) => measures[name]), 1].entries()) {
      if (value === undefined) continue;
      float[0] = value;
      for (const first of firsts) this.spill.add(game, first + slot, bits[0] as number);
    }
  }

  /** It takes no signal, since an interrupted command shows its figures too. */
  async result(): Promise<{ all: Figures; groups: Map<string, Figures> }> {
    const means = Array.from({ length: SLOTS * (1 + this.groupCount) }, () => new ClusteredMean());
    await this.spill.forEachGroup((slots, values) => {
      const sums = new Map<number, [total: number, count: number]>();
      for (const [at, slot] of slots.entries()) {
        const [total, count] = sums.get(slot) ?? [0, 0];
        bits[0] = values[at] as number;
        sums.set(slot, [total + (float[0] as number), count + 1]);
      }
      for (const [slot, [total, count]] of sums) must(means[slot]).addCluster(total, count);
    }, new AbortController().signal);
    function figuresAt(first: number): Figures {
      const { count: rows, clusters: games } = must(means[first + MEASURES.length]);
      const figures: Figures = { rows, games };
      for (const [slot, name] of MEASURES.entries()) {
        const { mean, standardError, count } = must(means[first + slot]);
        if (mean === null) continue;
        figures[name] = mean;
        figures[`${name}_se`] = standardError;
        if (count < rows) figures[`${name}_rows`] = count;
      }
      return figures;
    }
    const groups = this.groups.names.map((name, number) => [name, figuresAt(SLOTS * (1 + number))] as const);
    return { all: figuresAt(0), groups: new Map(groups) };
  }

  close(): void {
    this.spill.close();
  }
}

export const NO_ANSWER = '(none)';

export type MeasuredRow = Measures & {
  plan_index: number;
  fen: string;
  /** The prediction's top move, or `NO_ANSWER`. */
  move: string;
  /** What the target has instead. */
  expected: string;
};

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
