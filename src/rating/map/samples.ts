// Samples of people's moves, for fitting and checking a rating map. No two samples share a player.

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
  moves: { choice: number; curve: Float32Array }[];
}

/** `rating` is that of the first game. */
export interface Player {
  rating: number;
  games: PlayerGame[];
}

export interface RatedSample extends Evidence {
  rating: number;
  /** The share of the variance of style that it has: 1 for one player, and less as several cancel out. */
  styleShare: number;
}

/** A side without a name is a player of its own. */
export const playersOf = (games: readonly PlayerGame[]): Player[] =>
  Array.from(groupBy(games, (game) => game.player ?? game).values(), (own) => ({
    rating: must(own[0]).rating,
    games: own,
  }));

/** The first `most` moves that count, of some players' games, taken as one player's. */
export function sampleOf(players: readonly PlayerGame[][], most = Infinity): RatedSample {
  const evidence = noEvidence();
  let [ratingSum, squares] = [0, 0];
  for (const games of players) {
    const choices = new Set<number>();
    for (const { rating, moves } of games) {
      for (const { choice, curve } of moves) {
        if (evidence.moves === most || choices.has(choice)) continue;
        choices.add(choice);
        addEvidence(evidence, curve);
        ratingSum += rating;
      }
    }
    squares += choices.size ** 2;
  }
  return { ...evidence, rating: ratingSum / evidence.moves, styleShare: squares / evidence.moves ** 2 };
}

/** The first so many games of each player who has them. */
export const samplesOfGames = (players: readonly Player[], count: number): RatedSample[] =>
  players.flatMap(({ games }) => (games.length < count ? [] : sampleOf([games.slice(0, count)])));

/** Samples of exactly so many moves. A long one is filled from the next players of its band. */
export function samplesOfMoves(players: readonly Player[], moves: number): RatedSample[] {
  const isFull = (sample: RatedSample): boolean => sample.moves === moves;
  if (moves <= LONGEST_GAME) return players.map(({ games }) => sampleOf([games.slice(0, 1)], moves)).filter(isFull);
  return [...byBand(players).values()].flatMap((band) => {
    const waiting: PlayerGame[][] = [];
    return band.flatMap(({ games }) => {
      waiting.push(games);
      const sample = sampleOf(waiting, moves);
      if (isFull(sample)) waiting.length = 0;
      return isFull(sample) ? sample : [];
    });
  });
}

/** Weights that sum to 1, and to the same in every band. */
export function bandWeights(samples: readonly RatedSample[]): number[] {
  const bands = byBand(samples);
  return samples.map(({ rating }) => 1 / bands.size / must(bands.get(bandStart(rating))).length);
}
