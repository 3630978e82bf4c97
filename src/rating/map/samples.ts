// The held-out games that a rating map is fitted and measured on, and the samples that are cut from them.

import { must } from '../../errors.js';
import { bandStart } from '../../games/rating-band.js';
import { byBand, groupBy } from '../bands.js';
import { addEvidence, type Evidence, noEvidence } from './curve.js';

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

/** Samples of exactly so many moves. A joined one starts at every game and goes on in its band, so they overlap. */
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
