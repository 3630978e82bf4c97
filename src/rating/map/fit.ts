// Fits a rating map: the line that undoes the pull toward the middle, and the sizes of the errors.

import { fail, must, ok, type Result } from '../../errors.js';
import { RATING_BAND } from '../../games/rating-band.js';
import { interpolate, weightedSum } from '../../numbers.js';
import type { RatingMap } from '../../players/human/record.js';
import { rawEstimate } from '../curve.js';
import {
  bandOf,
  busyPlayers,
  equalBands,
  groupBy,
  joinSides,
  onePerPlayer,
  type RatedSample,
  type Side,
  samplesOf,
} from '../sides.js';
import { Rater } from './estimate.js';

const LENGTHS = [5, 10, 20, 40, 80, 160, 320, 640];
/** A band is validated if both splits have so many players in it. */
export const LEAST_PLAYERS = 20;
/** A style is measured on players with so many games, if there are `LEAST_PLAYERS` of them. */
const LEAST_GAMES = 6;
/** Of a normal distribution, within one standard deviation. */
const COVERAGE = 0.683;

type Points = RatingMap['ratings'];

const errorOf = (map: RatingMap, { moves, curve, rating }: RatedSample): number =>
  new Rater(map, moves).estimate(curve).rating - rating;

/** The longest run of bands that are full enough in every one of the splits. */
export function validatedRange(splits: readonly (readonly { rating: number }[])[], least: number): Points | undefined {
  const counts = splits.map((split) => groupBy(split, bandOf));
  const isFull = (band: number): boolean => counts.every((count) => (count.get(band)?.length ?? 0) >= least);
  let [min, max] = [0, 0];
  for (const first of [...must(counts[0]).keys()].sort((a, b) => a - b)) {
    let end = first;
    while (isFull(end)) end += RATING_BAND;
    if (end - first > max - min) [min, max] = [first, end];
  }
  return max - min >= 2 * RATING_BAND ? [min, (min + max) / 2, max] : undefined;
}

/** Least squares of the raw estimate on the rating, as a line that may bend in the middle. */
function fitRaw(samples: RatedSample[], ratings: Points): Points {
  const weights = equalBands(samples);
  const dot = (a: number[], b: number[]): number =>
    weightedSum(
      a.map((value, at) => value * must(b[at])),
      weights,
    );
  const raws = samples.map(({ curve }) => rawEstimate(curve));
  const [low, middle, high] = ratings.map((_, point) =>
    samples.map(({ rating }) =>
      interpolate(
        ratings,
        [0, 1, 2].map((other) => Number(other === point)),
        rating,
      ),
    ),
  ) as [number[], number[], number[]];
  // No sample has a share in both ends, so the ends can be eliminated from the normal equations one by one.
  const [ofLow, ofHigh] = [dot(low, middle) / dot(low, low), dot(high, middle) / dot(high, high)];
  const centre =
    (dot(middle, raws) - ofLow * dot(low, raws) - ofHigh * dot(high, raws)) /
    (dot(middle, middle) - ofLow * dot(low, middle) - ofHigh * dot(high, middle));
  return [dot(low, raws) / dot(low, low) - ofLow * centre, centre, dot(high, raws) / dot(high, high) - ofHigh * centre];
}

/** What two halves of a player's games have in common is not chance. Undefined with too few such players. */
export function styleError(map: RatingMap, sides: readonly Side[]): number | undefined {
  const products = busyPlayers(sides, LEAST_GAMES).map((own) => {
    const half = (parity: number): number => errorOf(map, joinSides(own.filter((_, at) => at % 2 === parity)));
    return half(0) * half(1);
  });
  if (products.length < LEAST_PLAYERS) return undefined;
  return Math.sqrt(Math.max(0, products.reduce((sum, product) => sum + product) / products.length));
}

/** With the style of the sample's players, it covers the true rating as often as a standard deviation would. */
function statisticalError(map: RatingMap, samples: RatedSample[]): number {
  const weights = equalBands(samples);
  const errors = samples.map((sample, at) => [Math.abs(errorOf(map, sample)), must(weights[at])] as const);
  let [total, covered] = [0, 0];
  for (const [error, weight] of errors.sort((a, b) => a[0] - b[0])) {
    if (covered < COVERAGE) total = error;
    covered += weight;
  }
  const style =
    map.style_error ** 2 *
    weightedSum(
      samples.map(({ sides }) => 1 / sides),
      weights,
    );
  return Math.sqrt(Math.max(total ** 2 / 4, total ** 2 - style));
}

/** Samples of each length at which all `bands` have some. */
function samplesByLength(sides: readonly Side[], lengths: number[], bands: number): [number, RatedSample[]][] {
  const players = onePerPlayer(sides);
  return lengths.flatMap((moves): [number, RatedSample[]][] => {
    const samples = samplesOf(players, moves);
    return groupBy(samples, bandOf).size < bands ? [] : [[moves, samples]];
  });
}

/** The root mean square, over the bands, of the error that the samples of a band have on average. */
function biasError(map: RatingMap, samples: RatedSample[]): number {
  const bands = [...groupBy(samples, bandOf).values()];
  const biases = bands.map((band) => band.reduce((sum, sample) => sum + errorOf(map, sample), 0) / band.length);
  return Math.hypot(...biases) / Math.sqrt(biases.length);
}

/** Both splits have only sides of the range. `style` stands in where it cannot be measured. */
export function fitMap(
  { validation, test }: Record<'validation' | 'test', Side[]>,
  { ratings, speeds }: Pick<RatingMap, 'ratings' | 'speeds'>,
  style: number | undefined,
): Result<{ map: RatingMap; isStyleMeasured: boolean }> {
  const bands = (ratings[2] - ratings[0]) / RATING_BAND;
  const fits = samplesByLength(validation, LENGTHS, bands).flatMap(([moves, samples]) => {
    const raw = fitRaw(samples, ratings);
    return raw[0] < raw[1] && raw[1] < raw[2] ? [{ samples, length: { moves, raw, statistical_error: 1 } }] : [];
  });
  if (!fits.length)
    return fail('its stronger players do not get higher estimates. Use more games, or train the model longer');
  const map = { ratings, lengths: fits.map(({ length }) => length), bias_error: 0, style_error: 0, speeds };
  const measured = styleError(map, validation);
  const styleOffset = measured ?? style;
  if (styleOffset === undefined) {
    return fail(
      `a style's offset needs ${LEAST_PLAYERS} players with ${LEAST_GAMES} games each in validation. ` +
        'Add such games, and sample them with --split-by player',
    );
  }
  map.style_error = styleOffset;
  let least = Infinity;
  for (const { samples, length } of fits) {
    least = Math.min(least, Math.max(1, statisticalError(map, samples)));
    length.statistical_error = least;
  }
  // Chance hides the least of a bias in the longest samples.
  const fitted = map.lengths.map(({ moves }) => moves);
  const [, longest] = samplesByLength(test, fitted, bands).at(-1) ?? [];
  if (!longest) return fail('the games of its test split are too short. Use whole games');
  map.bias_error = biasError(map, longest);
  return ok({ map, isStyleMeasured: measured !== undefined });
}
