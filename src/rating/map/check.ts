// How well a rating map does on games that it was not fitted on.

import { weightedSum } from '../../numbers.js';
import type { RatingMap } from '../../players/human/record.js';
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
import { styleError } from './fit.js';

const HEADLINE_MOVES = 20;
const HEADLINE_GAMES = 5;

/** Null without samples. */
export interface Accuracy {
  samples: number;
  bias: number | null;
  rms_error: number | null;
  /** The share of true ratings within the two quoted errors, added in quadrature. */
  coverage: number | null;
}

export interface MapCheck {
  /** In these the bands count alike. */
  lengths: ({ moves: number } & Accuracy)[];
  /** Five games of a band are five players' games, so they hide what one player's would have in common. */
  bands: { min_elo: number; twenty_moves: Accuracy; five_games: Accuracy }[];
  individuals: { players: number; style_error: number | null; one_game: Accuracy; five_games: Accuracy };
}

function accuracyOf(map: RatingMap, samples: RatedSample[], weights = samples.map(() => 1 / samples.length)): Accuracy {
  const results = samples.map(({ moves, curve, rating }) => {
    const { statistical_error, systematic_error, rating: estimate } = new Rater(map, moves).estimate(curve);
    return { error: estimate - rating, quoted: Math.hypot(statistical_error, systematic_error) };
  });
  if (!results.length) return { samples: 0, bias: null, rms_error: null, coverage: null };
  const mean = (of: (result: { error: number; quoted: number }) => number): number =>
    weightedSum(results.map(of), weights);
  return {
    samples: samples.length,
    bias: mean(({ error }) => error),
    rms_error: Math.sqrt(mean(({ error }) => error ** 2)),
    coverage: mean(({ error, quoted }) => Number(Math.abs(error) <= quoted)),
  };
}

/** Whole games, so many at a time. */
const inGroups = (sides: Side[], games: number): RatedSample[] =>
  Array.from({ length: Math.floor(sides.length / games) }, (_, at) =>
    joinSides(sides.slice(games * at, games * (at + 1))),
  );

export function checkMap(map: RatingMap, sides: readonly Side[]): MapCheck {
  const [players, busy] = [onePerPlayer(sides), busyPlayers(sides, HEADLINE_GAMES)];
  const ofBusy = (games: number): Accuracy =>
    accuracyOf(
      map,
      busy.flatMap((own) => inGroups(own, games)),
    );
  return {
    lengths: map.lengths.map(({ moves }) => {
      const samples = samplesOf(players, moves);
      return { moves, ...accuracyOf(map, samples, equalBands(samples)) };
    }),
    bands: [...groupBy(players, bandOf)]
      .sort((a, b) => a[0] - b[0])
      .map(([min_elo, band]) => ({
        min_elo,
        twenty_moves: accuracyOf(map, samplesOf(band, HEADLINE_MOVES)),
        five_games: accuracyOf(map, inGroups(band, HEADLINE_GAMES)),
      })),
    individuals: {
      players: busy.length,
      style_error: styleError(map, sides) ?? null,
      one_game: ofBusy(1),
      five_games: ofBusy(HEADLINE_GAMES),
    },
  };
}
