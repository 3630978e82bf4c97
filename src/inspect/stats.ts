// The figures of `stats` and the report. Each batch is measured by itself, and the results are merged in order.

import { withoutClocks } from '../chess/position.js';
import type { ScoredBatch } from '../dataset/scored-folder.js';
import { countValue, sortedObject } from '../dataset/summary.js';
import { must } from '../errors.js';
import { DistinctCounter } from '../io/spill.js';
import type { Cell } from '../io/table/columns.js';
import { isFlat } from '../recipe/policy.js';
import { compareSplits } from '../splits/names.js';

export type Stats = Awaited<ReturnType<StatsTally['result']>>;
export type Distribution = ReturnType<Histogram['result']>;
export type Groups = Record<string, { rows: number; games: number }>;
type BatchStats = ReturnType<typeof measureLabels>;

const MAX_BINS = 256;
const SIX_FIELDS = /^[^ ]*(?: [^ ]*){5}$/;

/** It gives values, with NaN for none, since sums of floats would depend on where the batches were cut. */
export function measureLabels(batch: ScoredBatch) {
  const counts = { mate: 0, unsearchedTop: 0, bestNotTop: 0, flat: 0 };
  const { moves } = batch;
  const [probabilities, isSearched] = [moves.field('policy_probability'), moves.field('searched')];
  const [depths, mates] = [moves.field('depth'), moves.field('mate_distance')];
  const perRow = (): Float64Array => new Float64Array(batch.length).fill(Number.NaN);
  const [legal, searchedMoves, entropies, unsearchedShares] = [perRow(), perRow(), perRow(), perRow()];
  const searchedDepths = new Float64Array(depths.length);
  let lines = 0;
  for (let row = 0; row < batch.length; row++) {
    const [start, end] = [moves.start(row), moves.end(row)];
    let [searched, unsearched, hasMate] = [0, 0, false];
    for (let place = start; place < end; place++) {
      if (mates[place]) hasMate = true;
      if (!isSearched[place]) unsearched += probabilities[place] as number;
      else {
        searched++;
        searchedDepths[lines++] = depths[place] as number;
      }
    }
    legal[row] = end - start;
    searchedMoves[row] = searched;
    if (end === start) continue;
    entropies[row] = moves.entropy(row);
    unsearchedShares[row] = unsearched;
    const top = moves.top(row);
    if (hasMate) counts.mate++;
    if (isFlat(entropies[row] as number, end - start)) counts.flat++;
    if (!isSearched[top]) counts.unsearchedTop++;
    if (probabilities[moves.find(row, batch.bestMove[row])] !== probabilities[top]) counts.bestNotTop++;
  }
  const depth = searchedDepths.slice(0, lines);
  const values = { legal, searched: searchedMoves, depth, entropy: entropies, unsearched: unsearchedShares };
  const { length, index, game, split, phase, source, zeroWeight } = batch;
  const position = batch.fen.map((fen) => (SIX_FIELDS.test(fen) ? withoutClocks(fen) : fen));
  return { length, index, game, split, phase, source, zeroWeight, position, values, counts };
}

class Histogram {
  private readonly counts: number[] = [];
  private count = 0;
  private sum = 0;
  private min = Infinity;
  private max = -Infinity;

  constructor(private readonly width: number) {}

  add(values: Float64Array): void {
    for (const value of values) {
      // Another tool's data may lack the field.
      if (!(value >= 0)) continue;
      const bin = Math.min(MAX_BINS - 1, Math.floor(value / this.width));
      this.counts[bin] = (this.counts[bin] ?? 0) + 1;
      this.count++;
      this.sum += value;
      this.min = Math.min(this.min, value);
      this.max = Math.max(this.max, value);
    }
  }

  /** `counts[i]` values lie from `i * width` up to the next bin. */
  result() {
    const { count, min, max, width } = this;
    const histogram = { width, counts: Array.from(this.counts, (rows) => rows ?? 0) };
    return count ? { min, max, mean: this.sum / count, histogram } : { min: null, max: null, mean: null, histogram };
  }
}

class Grouping {
  readonly games = new DistinctCounter();
  private readonly rows = new Map<string, number>();

  add(values: readonly Cell[], { game, index }: BatchStats): void {
    for (const [at, value] of values.entries()) {
      const name = countValue(this.rows, value);
      if (name !== undefined) this.games.add(must(game[at]), name, must(index[at]));
    }
  }

  async result(signal: AbortSignal): Promise<{ games: number; groups: Groups }> {
    const { total, distinct } = await this.games.count(signal);
    const groups = new Map(Array.from(this.rows, ([name, rows]) => [name, { rows, games: distinct.get(name) ?? 0 }]));
    return { games: total, groups: sortedObject(groups) };
  }
}

export class StatsTally {
  private rows = 0;
  private readonly groupings = { splits: new Grouping(), phases: new Grouping(), sources: new Grouping() };
  private readonly positions = new DistinctCounter();
  private readonly legal = new Histogram(1);
  private readonly searched = new Histogram(1);
  private readonly depth = new Histogram(1);
  private readonly entropy = new Histogram(0.1);
  private readonly unsearched = new Histogram(0.05);
  private readonly counts = { mate: 0, unsearchedTop: 0, bestNotTop: 0, flat: 0 };
  private readonly zeroWeight = new Map<string, number>();

  merge(result: BatchStats): void {
    const { index, split, values, counts } = result;
    this.rows += result.length;
    this.groupings.splits.add(split, result);
    this.groupings.phases.add(result.phase, result);
    this.groupings.sources.add(result.source, result);
    for (const [at, position] of result.position.entries())
      this.positions.add(position, must(split[at]), must(index[at]));
    for (const reason of result.zeroWeight) countValue(this.zeroWeight, reason);
    for (const key of ['legal', 'searched', 'depth', 'entropy', 'unsearched'] as const) this[key].add(values[key]);
    for (const key of ['mate', 'unsearchedTop', 'bestNotTop', 'flat'] as const) this.counts[key] += counts[key];
  }

  async result(signal: AbortSignal) {
    const { rows, groupings, counts } = this;
    const portion = (count: number) => ({ rows: count, share: count / (rows || 1) });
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
      flat_rows: counts.flat,
      zero_weight: sortedObject(this.zeroWeight),
      shared_positions: (await this.positions.count(signal)).overlap.count,
    };
  }

  close(): void {
    for (const counter of [this.positions, ...Object.values(this.groupings).map(({ games }) => games)]) counter.close();
  }
}
