// The held-out games that a rating map is fitted and measured on, and the samples that are cut from them.

import { must } from '../errors.js';
import { bandStart } from '../games/rating-band.js';
import { addCurve, type Curve, flatCurve } from './curve.js';

/** Longer samples are joined from several sides, since few games are so long. */
const LONGEST_GAME = 40;

/** One player's moves in one game, in order. */
export interface Side {
  player: string | undefined;
  rating: number;
  curves: Float32Array[];
}

export interface RatedSample {
  rating: number;
  moves: number;
  curve: Curve;
  /** How many sides it was joined from. */
  sides: number;
}

export const bandOf = ({ rating }: { rating: number }): number => bandStart(rating);

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The first `most` moves of some sides, taken as one player's. */
export function joinSides(sides: readonly Side[], most = Infinity): RatedSample {
  const sample = { rating: 0, moves: 0, curve: flatCurve(), sides: 0 };
  for (const { rating, curves } of sides) {
    if (sample.moves === most) break;
    const used = curves.slice(0, most - sample.moves);
    for (const curve of used) addCurve(sample.curve, curve);
    sample.moves += used.length;
    sample.rating += rating * used.length;
    sample.sides++;
  }
  return { ...sample, rating: sample.rating / sample.moves };
}

/** One side of each player, so that a few busy ones do not stand for everyone. */
export const onePerPlayer = (sides: readonly Side[]): Side[] =>
  [...groupBy(sides, (side) => side.player ?? side).values()].map(([first]) => must(first));

/** The games of each named player who has at least so many. */
export const busyPlayers = (sides: readonly Side[], games: number): Side[][] =>
  [...groupBy(sides, (side) => side.player)].flatMap(([name, own]) => (name && own.length >= games ? [own] : []));

/** Samples of exactly so many moves. A joined one starts at every side and goes on in its band, so they overlap. */
export function samplesOf(sides: readonly Side[], moves: number): RatedSample[] {
  const samples =
    moves <= LONGEST_GAME
      ? sides.map((side) => joinSides([side], moves))
      : [...groupBy(sides, bandOf).values()].flatMap((band) => {
          const twice = [...band, ...band];
          return band.map((_, at) => joinSides(twice.slice(at, at + Math.min(band.length, moves)), moves));
        });
  return samples.filter((sample) => sample.moves === moves);
}

/** Weights that sum to 1, and to the same in every band. */
export function equalBands(samples: readonly RatedSample[]): number[] {
  const bands = groupBy(samples, bandOf);
  return samples.map((sample) => 1 / bands.size / must(bands.get(bandOf(sample))).length);
}
