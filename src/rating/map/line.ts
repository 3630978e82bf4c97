// For samples of one length, fits the line from raw estimates, which lean toward average ratings, to true ones.

import { must } from '../../errors.js';
import { interpolate, weightedSum } from '../../numbers.js';
import { isRising } from '../../players/human/record.js';
import { byBand } from '../bands.js';
import { rawEstimate } from './curve.js';
import type { RatingMap } from './rating-map.js';
import { bandWeights, type RatedSample } from './samples.js';

/** The shares of a bend that may be taken out. */
const STRAIGHTENINGS = [0, 0.25, 0.5, 0.75, 1];
/** The most lean that is left at the ends of the range, as a share of the error. Undoing that too would add more scatter. */
const LEAN = 0.2;

export type Points = RatingMap['ratings'];

/** Least squares of the raw estimate on the rating, as a line that may bend in the middle. */
function bentLine(samples: RatedSample[], raws: number[], ratings: Points): Points {
  const weights = bandWeights(samples);
  const dot = (a: number[], b: number[]): number =>
    a.reduce((sum, value, at) => sum + value * must(b[at]) * must(weights[at]), 0);
  const sharesIn = (point: Points): number[] => samples.map(({ rating }) => interpolate(ratings, point, rating));
  const [low, middle, high] = [sharesIn([1, 0, 0]), sharesIn([0, 1, 0]), sharesIn([0, 0, 1])];
  // No sample has a share in both ends, so the ends can be eliminated from the normal equations one by one.
  const [ofLow, ofHigh] = [dot(low, middle) / dot(low, low), dot(high, middle) / dot(high, high)];
  const centre =
    (dot(middle, raws) - ofLow * dot(low, raws) - ofHigh * dot(high, raws)) /
    (dot(middle, middle) - ofLow * dot(low, middle) - ofHigh * dot(high, middle));
  return [dot(low, raws) / dot(low, low) - ofLow * centre, centre, dot(high, raws) / dot(high, high) - ofHigh * centre];
}

/** The raw estimates that get `ratings`. Undefined if they do not rise. */
export function fitLine(samples: RatedSample[], ratings: Points): Points | undefined {
  const raws = samples.map(({ curve }) => rawEstimate(curve));
  const bent = bentLine(samples, raws, ratings);
  // Chance carries short samples across the bend, which magnifies it on one side. So less bend can have less bias.
  const lines = STRAIGHTENINGS.flatMap((share) => {
    const shift = (share * (bent[1] - (bent[0] + bent[2]) / 2)) / 2;
    const line: Points = [bent[0] + shift, bent[1] - shift, bent[2] + shift];
    const errors = samples.map(({ rating }, at) => ({
      rating,
      error: interpolate(line, ratings, must(raws[at])) - rating,
    }));
    const biases = Array.from(
      byBand(errors).values(),
      (band) => band.reduce((sum, { error }) => sum + error, 0) / band.length,
    );
    return isRising(line) ? { line, squares: errors.map(({ error }) => error ** 2), bias: Math.hypot(...biases) } : [];
  });
  const [best] = lines.sort((a, b) => a.bias - b.bias);
  if (!best) return undefined;
  const [low, middle, high] = best.line;
  const widening = (LEAN * Math.sqrt(weightedSum(best.squares, bandWeights(samples)))) / (ratings[1] - ratings[0]);
  return [low - widening * (middle - low), middle, high + widening * (high - middle)];
}
