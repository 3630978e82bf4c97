// From a curve to a rating with its two errors, by a model's rating map.

import { must } from '../../errors.js';
import { clamp, interpolate } from '../../numbers.js';
import type { RatingMap } from '../../players/human/record.js';
import { type Curve, curveAt, GRID, rawEstimate } from '../curve.js';

const SHOWN_STEP = 25;

export interface Estimate {
  rating: number;
  /** It shrinks with more moves. */
  statistical_error: number;
  /** It does not. */
  systematic_error: number;
  in_range: boolean;
}

/** The map for one number of moves. */
export class Rater {
  private readonly raws: number[];
  private readonly error: number;

  constructor(
    private readonly map: RatingMap,
    moves: number,
  ) {
    const { lengths, ratings } = map;
    const measured = clamp(moves, must(lengths[0]).moves, must(lengths.at(-1)).moves);
    const logs = lengths.map((length) => Math.log(length.moves));
    const between = (of: (length: RatingMap['lengths'][number]) => number): number =>
      interpolate(logs, lengths.map(of), Math.log(measured));
    this.raws = ratings.map((_, at) => between(({ raw }) => must(raw[at])));
    this.error = Math.exp(between((length) => Math.log(length.statistical_error))) * Math.sqrt(measured / moves);
  }

  estimate(curve: Curve): Estimate {
    const { ratings, bias_error, style_error } = this.map;
    const rating = Math.round(interpolate(this.raws, ratings, rawEstimate(curve)));
    return {
      rating,
      statistical_error: Math.round(this.error),
      systematic_error: Math.round(Math.hypot(bias_error, style_error)),
      in_range: rating >= ratings[0] && rating <= ratings[2],
    };
  }

  /** How well each rating of the validated range explains the moves, where the best has 1. The best may lie outside it. */
  likelihoods(curve: Curve): { rating: number; likelihood: number }[] {
    const [min, , max] = this.map.ratings;
    const ratings = Array.from({ length: (max - min) / SHOWN_STEP + 1 }, (_, at) => min + SHOWN_STEP * at);
    const logs = ratings.map((rating) => this.logAt(curve, rating));
    const most = Math.max(...logs, ...(this.estimate(curve).in_range ? [] : curve));
    return ratings.map((rating, at) => ({ rating, likelihood: Math.exp(must(logs[at]) - most) }));
  }

  logAt(curve: Curve, rating: number): number {
    return curveAt(curve, clamp(interpolate(this.map.ratings, this.raws, rating), must(GRID[0]), must(GRID.at(-1))));
  }
}
