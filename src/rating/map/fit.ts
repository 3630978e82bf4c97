// Fits a rating map: the line from raw estimates, which lean toward average ratings, to true ones, and the sizes of the errors.

import { fail, must, ok, type Result } from '../../errors.js';
import { RATING_BAND } from '../../games/rating-band.js';
import { interpolate, weightedSum } from '../../numbers.js';
import { isRising, type RatingRange } from '../../players/human/record.js';
import { byBand } from '../bands.js';
import { rawEstimate } from './curve.js';
import { estimateRating, type RatingMap } from './rating-map.js';
import { bandWeights, type Player, type RatedSample, sampleOf, samplesOfMoves } from './samples.js';

const LENGTHS = [5, 10, 20, 40, 80, 160, 320, 640];
/** A band is validated if both splits have so many players in it. */
export const LEAST_PLAYERS = 20;
/** A style is measured on players with so many games, if there are `LEAST_PLAYERS` of them. */
const LEAST_GAMES = 4;
/** An error from fewer samples would be a guess. */
const LEAST_SAMPLES = 30;
/** Of a normal distribution, within one standard deviation. */
const COVERAGE = 0.683;
/** The shares of a bend that may be taken out. */
const STRAIGHTENINGS = [0, 0.25, 0.5, 0.75, 1];

type Points = RatingMap['ratings'];

const errorOf = (map: RatingMap, sample: RatedSample): number => estimateRating(map, sample).rating - sample.rating;

/** Least squares of the raw estimate on the rating, as a line that may bend in the middle. */
function fitRaw(samples: RatedSample[], ratings: Points): Points {
  const weights = bandWeights(samples);
  const dot = (a: number[], b: number[]): number =>
    a.reduce((sum, value, at) => sum + value * must(b[at]) * must(weights[at]), 0);
  const raws = samples.map(({ curve }) => rawEstimate(curve));
  const sharesIn = (point: Points): number[] => samples.map(({ rating }) => interpolate(ratings, point, rating));
  const [low, middle, high] = [sharesIn([1, 0, 0]), sharesIn([0, 1, 0]), sharesIn([0, 0, 1])];
  // No sample has a share in both ends, so the ends can be eliminated from the normal equations one by one.
  const [ofLow, ofHigh] = [dot(low, middle) / dot(low, low), dot(high, middle) / dot(high, high)];
  const centre =
    (dot(middle, raws) - ofLow * dot(low, raws) - ofHigh * dot(high, raws)) /
    (dot(middle, middle) - ofLow * dot(low, middle) - ofHigh * dot(high, middle));
  return [dot(low, raws) / dot(low, low) - ofLow * centre, centre, dot(high, raws) / dot(high, high) - ofHigh * centre];
}

/** Chance carries short samples across the bend, which then magnifies it on one side. So less bend can have less bias. */
function leastBiasedRaw(samples: RatedSample[], ratings: Points): Points | undefined {
  const [low, middle, high] = fitRaw(samples, ratings);
  const bands = Array.from(byBand(samples).values(), (band) =>
    band.map(({ curve, rating }) => ({ own: rawEstimate(curve), rating })),
  );
  const tried = STRAIGHTENINGS.flatMap((share) => {
    const shift = (share * (middle - (low + high) / 2)) / 2;
    const raw: Points = [low + shift, middle - shift, high + shift];
    const biases = bands.map(
      (band) => band.reduce((sum, { own, rating }) => sum + interpolate(raw, ratings, own) - rating, 0) / band.length,
    );
    return isRising(raw) ? { raw, bias: Math.hypot(...biases) } : [];
  });
  return tried.sort((a, b) => a.bias - b.bias)[0]?.raw;
}

/** The part of the error that two halves of a player's games share. Undefined with too few frequent players. */
export function styleError(map: RatingMap, players: readonly Player[]): number | undefined {
  const products = players.flatMap(({ games }) => {
    const half = (parity: number): number => errorOf(map, sampleOf([games.filter((_, at) => at % 2 === parity)]));
    return games.length < LEAST_GAMES ? [] : half(0) * half(1);
  });
  if (products.length < LEAST_PLAYERS) return undefined;
  return Math.sqrt(Math.max(0, products.reduce((sum, product) => sum + product) / products.length));
}

/** The error that, together with the style's, covers the true rating as often as a standard deviation would. */
function statisticalError(map: RatingMap, samples: RatedSample[]): number {
  const weights = bandWeights(samples);
  const errors = samples.map((sample, at) => [Math.abs(errorOf(map, sample)), must(weights[at])] as const);
  let [total, covered] = [0, 0];
  for (const [error, weight] of errors.sort((a, b) => a[0] - b[0])) {
    if (covered < COVERAGE) total = error;
    covered += weight;
  }
  const styleShares = samples.map(({ styleShare }) => styleShare);
  const style = map.style_error ** 2 * weightedSum(styleShares, weights);
  return Math.sqrt(Math.max(total ** 2 / 4, total ** 2 - style));
}

/** The standard error of the map's own points, each of which rests on about a third of the samples. */
function biasError(map: RatingMap, samples: RatedSample[]): number {
  const weights = bandWeights(samples);
  return Math.sqrt(3) * Math.hypot(...samples.map((sample, at) => errorOf(map, sample) * must(weights[at])));
}

/** `players` have only games of the range. `style` is an old map's `style_error`, for too few with enough games. */
export function fitMap(
  players: readonly Player[],
  { min, max }: RatingRange,
  { scale, speeds }: Pick<RatingMap, 'scale' | 'speeds'>,
  style: number | undefined,
): Result<{ map: RatingMap; isStyleMeasured: boolean }> {
  const ratings: Points = [min, (min + max) / 2, max];
  const fits = LENGTHS.flatMap((moves) => {
    const samples = samplesOfMoves(players, moves);
    if (samples.length < LEAST_SAMPLES || byBand(samples).size < (max - min) / RATING_BAND) return [];
    const raw = leastBiasedRaw(samples, ratings);
    return raw ? [{ samples, length: { moves, raw, statistical_error: 1 } }] : [];
  });
  if (!fits.length)
    return fail(
      'its stronger players do not get higher estimates. Use more and whole games, or train the model longer',
    );
  const map = { scale, speeds, ratings, lengths: fits.map(({ length }) => length), bias_error: 0, style_error: 0 };
  const measured = styleError(map, players);
  const styleOffset = measured ?? style;
  if (styleOffset === undefined) {
    return fail(
      `the style error needs ${LEAST_PLAYERS} players with ${LEAST_GAMES} games each in validation. ` +
        'Add such games, and sample them with --split-by player',
    );
  }
  map.style_error = styleOffset;
  // More moves never get a larger error.
  let least = Infinity;
  for (const { samples, length } of fits) {
    least = Math.min(least, Math.max(1, statisticalError(map, samples)));
    length.statistical_error = least;
  }
  map.bias_error = biasError(map, must(fits.at(-1)).samples);
  return ok({ map, isStyleMeasured: measured !== undefined });
}
