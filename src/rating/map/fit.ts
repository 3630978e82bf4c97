// Fits a rating map: a line for each length, and the sizes of the errors.

import { fail, must, ok, type Result } from '../../errors.js';
import { RATING_BAND } from '../../games/rating-band.js';
import { weightedSum } from '../../numbers.js';
import type { RatingRange } from '../../players/human/record.js';
import { byBand } from '../bands.js';
import { fitLine, type Points } from './line.js';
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

const missOf = (map: RatingMap, sample: RatedSample): number => estimateRating(map, sample).rating - sample.rating;

/** The part of the error that two halves of a player's games share. Undefined with too few frequent players. */
export function styleError(map: RatingMap, players: readonly Player[]): number | undefined {
  const products = players.flatMap(({ games }) => {
    const half = (parity: number): number => missOf(map, sampleOf([games.filter((_, at) => at % 2 === parity)]));
    return games.length < LEAST_GAMES ? [] : half(0) * half(1);
  });
  if (products.length < LEAST_PLAYERS) return undefined;
  return Math.sqrt(Math.max(0, products.reduce((sum, product) => sum + product) / products.length));
}

/** The error that, together with the style's, covers the true rating as often as a standard deviation would. */
function statisticalError(map: RatingMap, samples: RatedSample[]): number {
  const weights = bandWeights(samples);
  const errors = samples.map((sample, at) => [Math.abs(missOf(map, sample)), must(weights[at])] as const);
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
  return Math.sqrt(3) * Math.hypot(...samples.map((sample, at) => missOf(map, sample) * must(weights[at])));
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
    const raw = fitLine(samples, ratings);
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
