import { withoutClocks } from '../chess/position.js';
import { compareSplits } from '../chess/splits.js';
import type { JobContext } from '../context.js';
import { topMove } from '../dataset/row.js';
import { forEachScoredRow, type ScoredFolder, type ScoredRow } from '../dataset/scored.js';
import { categoryOf, sortedObject } from '../dataset/summary.js';
import type { Cell } from '../io/columns.js';
import { DistinctCounter } from '../io/distinct.js';

export interface Distribution {
  min: number | null;
  max: number | null;
  mean: number | null;
  /** `counts[i]` values lie from `i * width` up to the next bin. */
  histogram: { width: number; counts: number[] };
}

export type Groups = Record<string, { rows: number; games: number }>;

export interface Portion {
  rows: number;
  /** Of all rows. */
  share: number;
}

export interface Stats {
  rows: number;
  games: number;
  splits: Groups;
  phases: Groups;
  sources: Groups;
  legal_moves: Distribution;
  searched_moves: Distribution;
  /** Of the searched lines. */
  depth: Distribution;
  /** In nats. */
  policy_entropy: Distribution;
  unsearched_probability: Distribution;
  with_mate_score: Portion;
  unsearched_top_move: Portion;
  best_move_not_top: Portion;
  zero_weight: Record<string, number>;
  shared_positions: number;
}

const MAX_BINS = 256;

class Measure {
  private readonly counts: number[] = [];
  private count = 0;
  private sum = 0;
  private min = Infinity;
  private max = -Infinity;

  constructor(private readonly width: number) {}

  add(value: number): void {
    if (!(value >= 0)) return;
    const bin = Math.min(MAX_BINS - 1, Math.floor(value / this.width));
    this.counts[bin] = (this.counts[bin] ?? 0) + 1;
    this.count++;
    this.sum += value;
    this.min = Math.min(this.min, value);
    this.max = Math.max(this.max, value);
  }

  result(): Distribution {
    const { count, min, max, width } = this;
    const histogram = { width, counts: Array.from(this.counts, (rows) => rows ?? 0) };
    return count ? { min, max, mean: this.sum / count, histogram } : { min: null, max: null, mean: null, histogram };
  }
}

class Grouping {
  readonly games = new DistinctCounter();
  private readonly rows = new Map<string, number>();

  add(value: Cell, row: ScoredRow): void {
    const name = categoryOf(this.rows, value);
    if (name === undefined) return;
    this.rows.set(name, (this.rows.get(name) ?? 0) + 1);
    this.games.add(row.game, name, row.index);
  }

  async result(signal: AbortSignal): Promise<{ games: number; groups: Groups }> {
    const { total, distinct } = await this.games.count(signal);
    const groups = new Map(Array.from(this.rows, ([name, rows]) => [name, { rows, games: distinct.get(name) ?? 0 }]));
    return { games: total, groups: sortedObject(groups) };
  }
}

class StatsTally {
  rows = 0;
  private readonly groupings = { splits: new Grouping(), phases: new Grouping(), sources: new Grouping() };
  private readonly positions = new DistinctCounter();
  private readonly legal = new Measure(1);
  private readonly searched = new Measure(1);
  private readonly depth = new Measure(1);
  private readonly entropy = new Measure(0.1);
  private readonly unsearched = new Measure(0.05);
  private readonly counts = { mate: 0, unsearchedTop: 0, bestNotTop: 0 };
  private readonly zeroWeight = new Map<string, number>();

  add(row: ScoredRow): void {
    const { moves } = row;
    this.rows++;
    this.groupings.splits.add(row.split, row);
    this.groupings.phases.add(row.phase, row);
    this.groupings.sources.add(row.source, row);
    this.positions.add(row.fen.split(' ').length === 6 ? withoutClocks(row.fen) : row.fen, row.split, row.index);
    const reason = categoryOf(this.zeroWeight, row.zeroWeight);
    if (reason) this.zeroWeight.set(reason, (this.zeroWeight.get(reason) ?? 0) + 1);
    let [searched, entropy, unsearched] = [0, 0, 0];
    for (const move of moves) {
      const probability = Number(move.policy_probability);
      if (probability > 0) entropy -= probability * Math.log(probability);
      if (!move.searched) unsearched += probability;
      else {
        searched++;
        this.depth.add(move.depth);
      }
    }
    this.legal.add(moves.length);
    this.searched.add(searched);
    const top = topMove(moves);
    if (!top) return;
    this.entropy.add(entropy);
    this.unsearched.add(unsearched);
    const best = moves.find((move) => move.move_uci === row.bestMove);
    if (moves.some((move) => move.mate_distance)) this.counts.mate++;
    if (!top.searched) this.counts.unsearchedTop++;
    if (best?.policy_probability !== top.policy_probability) this.counts.bestNotTop++;
  }

  async result(signal: AbortSignal): Promise<Stats> {
    const { rows, groupings, counts } = this;
    const portion = (count: number): Portion => ({ rows: count, share: count / (rows || 1) });
    const { games, groups } = await groupings.splits.result(signal);
    return {
      rows,
      games,
      splits: Object.fromEntries(Object.entries(groups).sort((a, b) => compareSplits(a[0], b[0]))),
      phases: (await groupings.phases.result(signal)).groups,
      sources: (await groupings.sources.result(signal)).groups,
      legal_moves: this.legal.result(),
      searched_moves: this.searched.result(),
      depth: this.depth.result(),
      policy_entropy: this.entropy.result(),
      unsearched_probability: this.unsearched.result(),
      with_mate_score: portion(counts.mate),
      unsearched_top_move: portion(counts.unsearchedTop),
      best_move_not_top: portion(counts.bestNotTop),
      zero_weight: sortedObject(this.zeroWeight),
      shared_positions: (await this.positions.count(signal)).overlap.count,
    };
  }

  close(): void {
    for (const census of [this.positions, ...Object.values(this.groupings).map(({ games }) => games)]) census.close();
  }
}

/** One pass over the rows, in flat memory. `onRow` sees each go by. */
export async function collectStats(
  source: ScoredFolder,
  context: JobContext,
  onRow?: (row: ScoredRow) => void,
): Promise<Stats> {
  const tally = new StatsTally();
  try {
    await forEachScoredRow(source, context, (row) => {
      tally.add(row);
      onRow?.(row);
    });
    return await tally.result(context.signal);
  } finally {
    tally.close();
  }
}
