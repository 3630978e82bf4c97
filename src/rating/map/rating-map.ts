// The rating map of one scale, as a model's file stores it, and how it turns a player's evidence into a rating with two errors.

import * as z from 'zod';
import { must } from '../../errors.js';
import { clamp, interpolate } from '../../numbers.js';
import { isRising, type RatingRange } from '../../players/human/record.js';
import { PACES } from '../pace.js';
import { errorOf } from '../wording.js';
import { type Evidence, GRID, rawEstimate } from './curve.js';

const SHOWN_STEP = 25;
/** For a scale that was given no name. */
export const UNNAMED_SCALE = 'custom';

export const SCALE_NAME = /^[\w.-]{1,40}$/;

/** The lowest, the middle and the highest. */
const threePoints = z.tuple([z.number(), z.number(), z.number()]).refine(isRising);

const lengthSchema = z.object({
  moves: z.int().min(1),
  /** The raw estimates that get the map's `ratings`. */
  raw: threePoints,
  statistical_error: z.number().positive(),
});

export const ratingMapSchema = z.object({
  scale: z.string().regex(SCALE_NAME).default(UNNAMED_SCALE),
  /** The first and the last are the ends of the validated range. */
  ratings: threePoints,
  lengths: z
    .array(lengthSchema)
    .min(1)
    .refine((lengths) => isRising(lengths.map(({ moves }) => moves))),
  bias_error: z.number().min(0),
  style_error: z.number().min(0),
  speeds: z.array(z.enum(PACES)),
});

export type RatingMap = z.infer<typeof ratingMapSchema>;
export type Estimate = ReturnType<typeof estimateRating>;

export const rangeOfMap = ({ ratings: [min, , max] }: RatingMap): RatingRange => ({ min, max });

/** The map for any number of moves, from the fitted lengths around it. */
function mapAt({ lengths, ratings }: RatingMap, moves: number): { raws: number[]; error: number } {
  const measured = clamp(moves, must(lengths[0]).moves, must(lengths.at(-1)).moves);
  const logs = lengths.map((length) => Math.log(length.moves));
  const between = (values: number[]): number => interpolate(logs, values, Math.log(measured));
  return {
    raws: ratings.map((_, at) => between(lengths.map(({ raw }) => must(raw[at])))),
    error: Math.exp(between(lengths.map((length) => Math.log(length.statistical_error)))) * Math.sqrt(measured / moves),
  };
}

export function estimateRating(map: RatingMap, { moves, curve }: Evidence) {
  const { ratings, bias_error, style_error } = map;
  const { raws, error } = mapAt(map, moves);
  const rating = Math.round(interpolate(raws, ratings, rawEstimate(curve)));
  return {
    scale: map.scale,
    rating,
    /** It shrinks with more moves. */
    statistical_error: Math.round(error),
    /** Bias and playing style. More moves do not shrink it. */
    systematic_error: Math.round(Math.hypot(bias_error, style_error)),
    in_range: rating >= ratings[0] && rating <= ratings[2],
    range: rangeOfMap(map),
  };
}

/** The rating on another scale of people who play the same moves. */
export function converted(rating: number, from: RatingMap, to: RatingMap): number {
  // Raw estimates can be compared only at one length.
  const moves = Math.min(...[from, to].map(({ lengths }) => must(lengths.at(-1)).moves));
  return interpolate(mapAt(to, moves).raws, to.ratings, interpolate(from.ratings, mapAt(from, moves).raws, rating));
}

/** The log-likelihood at each calibrated rating, which is converted to the raw scale for this number of moves. */
export function curveAt(map: RatingMap, { moves, curve }: Evidence, ratings: number[]): number[] {
  const { raws } = mapAt(map, moves);
  const rawOf = (rating: number): number =>
    clamp(interpolate(map.ratings, raws, rating), must(GRID[0]), must(GRID.at(-1)));
  const logs = [...curve];
  return ratings.map((rating) => interpolate(GRID, logs, rawOf(rating)));
}

/**
 * How likely this estimate is for a person of each rating of the validated range. The map makes estimates scatter
 * around the truth, so it is a bell with the quoted errors, and the best has 1. That may lie outside the range.
 */
export function likelihoodsOf(estimate: Estimate): { rating: number; likelihood: number }[] {
  const [{ min, max }, error] = [estimate.range, errorOf(estimate)];
  const steps = Array.from({ length: (max - min) / SHOWN_STEP + 1 }, (_, at) => min + SHOWN_STEP * at);
  const bell = (rating: number): number => Math.exp(-0.5 * ((rating - estimate.rating) / error) ** 2);
  const most = estimate.in_range ? Math.max(...steps.map(bell)) : 1;
  return steps.map((rating) => ({ rating, likelihood: bell(rating) / most }));
}
