// Fits a rating map: the line from raw estimates, which lean toward average ratings, to true ones, and the sizes of the errors.

import { fail, must, ok, type Result } from '../../errors.js';
import { bandStart, RATING_BAND } from '../../games/rating-band.js';
import type { Speed } from '../../games/speed.js';
import { interpolate, weightedSum } from '../../numbers.js';
import type { RatingRange } from '../../players/human/record.js';
import { byBand, groupBy } from '../bands.js';
import { addEvidence, type Evidence, noEvidence, rawEstimate } from './curve.js';
import { estimateRating, type RatingMap } from './rating-map.js';

/** Longer samples are joined from several games, since few are so long. */
const LONGEST_GAME = 40;

/** One player's moves in one game, in order. */
export interface PlayerGame {
  player: string | undefined;
  rating: number;
  curves: Float32Array[];
}

export interface RatedSample extends Evidence {
  rating: number;
  /** How many games it was joined from. */
  games: number;
}

/** The first `most` moves of some games, taken as one player's. */
export function joinGames(games: readonly PlayerGame[], most = Infinity): RatedSample {
  const evidence = noEvidence();
  let [ratingSum, joined] = [0, 0];
  for (const { rating, curves } of games) {
    if (evidence.moves === most) break;
    const used = curves.slice(0, most - evidence.moves);
    for (const curve of used) addEvidence(evidence, curve);
    ratingSum += rating * used.length;
    joined++;
  }
  const { moves, curve } = evidence;
  return { moves, curve, rating: ratingSum / moves, games: joined };
}

/** One game of each player, so that a few frequent players do not stand for everyone. */
export const onePerPlayer = (games: readonly PlayerGame[]): PlayerGame[] =>
  [...groupBy(games, (game) => game.player ?? game).values()].map(([first]) => must(first));

/** The games of each named player who has at least so many. */
export const frequentPlayers = (games: readonly PlayerGame[], least: number): PlayerGame[][] =>
  [...groupBy(games, (game) => game.player)].flatMap(([name, own]) => (name && own.length >= least ? [own] : []));

/** Samples of exactly so many moves. A longer one starts at each game and is filled from the next games of its band, so samples share games. */
export function samplesOf(games: readonly PlayerGame[], moves: number): RatedSample[] {
  const samples =
    moves <= LONGEST_GAME
      ? games.map((game) => joinGames([game], moves))
      : [...byBand(games).values()].flatMap((band) => {
          const twice = [...band, ...band];
          return band.map((_, at) => joinGames(twice.slice(at, at + Math.min(band.length, moves)), moves));
        });
  return samples.filter((sample) => sample.moves === moves);
}

/** Weights that sum to 1, and to the same in every band. */
export function bandWeights(samples: readonly RatedSample[]): number[] {
  const bands = byBand(samples);
  return samples.map(({ rating }) => 1 / bands.size / must(bands.get(bandStart(rating))).length);
}

const LENGTHS = [5, 10, 20, 40, 80, 160, 320, 640];
/** A band is validated if both splits have so many players in it. */
export const LEAST_PLAYERS = 20;
/** A style is measured on players with so many games, if there are `LEAST_PLAYERS` of them. */
const LEAST_GAMES = 6;
/** Of a normal distribution, within one standard deviation. */
const COVERAGE = 0.683;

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

/** The part of the error that two halves of a player's games share. Undefined with too few frequent players. */
export function styleError(map: RatingMap, games: readonly PlayerGame[]): number | undefined {
  const products = frequentPlayers(games, LEAST_GAMES).map((own) => {
    const half = (parity: number): number => errorOf(map, joinGames(own.filter((_, at) => at % 2 === parity)));
    return half(0) * half(1);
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
  const styleShares = samples.map(({ games }) => 1 / games);
  const style = map.style_error ** 2 * weightedSum(styleShares, weights);
  return Math.sqrt(Math.max(total ** 2 / 4, total ** 2 - style));
}

/** Samples of each length at which all `bands` have some. */
function samplesByLength(games: PlayerGame[], lengths: number[], bands: number) {
  const players = onePerPlayer(games);
  const all = lengths.map((moves) => ({ moves, samples: samplesOf(players, moves) }));
  return all.filter(({ samples }) => byBand(samples).size >= bands);
}

/** The root mean square, over the bands, of the error that the samples of a band have on average. */
function biasError(map: RatingMap, samples: RatedSample[]): number {
  const bands = [...byBand(samples).values()];
  const biases = bands.map((band) => band.reduce((sum, sample) => sum + errorOf(map, sample), 0) / band.length);
  return Math.hypot(...biases) / Math.sqrt(biases.length);
}

/** Both splits have only games of the range. `style` is the old map's `style_error`, for too few players with enough games. */
export function fitMap(
  { validation, test }: Record<'validation' | 'test', PlayerGame[]>,
  { min, max }: RatingRange,
  speeds: Speed[],
  style: number | undefined,
): Result<{ map: RatingMap; isStyleMeasured: boolean }> {
  const ratings: Points = [min, (min + max) / 2, max];
  const bands = (max - min) / RATING_BAND;
  const fits = samplesByLength(validation, LENGTHS, bands).flatMap(({ moves, samples }) => {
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
  // Measure bias on the longest samples, which have the least noise.
  const fitted = map.lengths.map(({ moves }) => moves);
  const longest = samplesByLength(test, fitted, bands).at(-1);
  if (!longest) return fail('the games of its test split are too short. Use whole games');
  map.bias_error = biasError(map, longest.samples);
  return ok({ map, isStyleMeasured: measured !== undefined });
}
