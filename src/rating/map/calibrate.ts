// `calibrate --fit rating`: fits a rating map on a dataset's validation games, and measures it on its test games.

import type { JobContext } from '../../context.js';
import { InputError, must } from '../../errors.js';
import { weightedSum } from '../../numbers.js';
import { readRecord } from '../../players/human/record.js';
import { type OnnxFile, readOnnxFile } from '../../players/model/onnx-file.js';
import { AFTER_THE_SEARCH, recipeDifferences } from '../../recipe/recipe.js';
import { playerKey } from '../../splits/row-origin.js';
import { groupBy, inRange, sortedBands, validatedRange } from '../bands.js';
import { type CalibrateOptions, type HeldOut, modelWriter, readHeldOut, tooFewBands } from '../held-out.js';
import { curveOfMove } from './curve.js';
import {
  bandWeights,
  fitMap,
  frequentPlayers,
  joinGames,
  LEAST_PLAYERS,
  onePerPlayer,
  type PlayerGame,
  type RatedSample,
  samplesOf,
  styleError,
} from './fit.js';
import { estimateRating, type RatingMap, readRatingMap } from './rating-map.js';

const HEADLINE_MOVES = 20;
const HEADLINE_GAMES = 5;

export type Accuracy = ReturnType<typeof accuracyOf>;
export type RatingFit = Awaited<ReturnType<typeof calibrateRating>>;

function accuracyOf(map: RatingMap, samples: RatedSample[], weights = samples.map(() => 1 / samples.length)) {
  if (!samples.length) return { samples: 0, bias: null, rms_error: null, coverage: null };
  const results = samples.map((sample) => {
    const { rating, statistical_error, systematic_error } = estimateRating(map, sample);
    return { error: rating - sample.rating, quoted: Math.hypot(statistical_error, systematic_error) };
  });
  const mean = (values: number[]): number => weightedSum(values, weights);
  return {
    samples: samples.length,
    bias: mean(results.map(({ error }) => error)),
    rms_error: Math.sqrt(mean(results.map(({ error }) => error ** 2))),
    /** The share of true ratings within the two quoted errors, added in quadrature. */
    coverage: mean(results.map(({ error, quoted }) => Number(Math.abs(error) <= quoted))),
  };
}

/** Whole games, so many at a time. */
const inGroups = (games: PlayerGame[], size: number): RatedSample[] =>
  Array.from({ length: Math.floor(games.length / size) }, (_, at) =>
    joinGames(games.slice(size * at, size * (at + 1))),
  );

/** How well a map does on games that it was not fitted on. */
export function checkMap(map: RatingMap, games: readonly PlayerGame[]) {
  const players = onePerPlayer(games);
  const individuals = frequentPlayers(games, HEADLINE_GAMES);
  const ofIndividuals = (size: number): RatedSample[] => individuals.flatMap((own) => inGroups(own, size));
  return {
    /** Each rating band has equal weight. */
    lengths: map.lengths.map(({ moves }) => {
      const samples = samplesOf(players, moves);
      return { moves, ...accuracyOf(map, samples, bandWeights(samples)) };
    }),
    /** Five games of a band are by five players, so their styles partly cancel. */
    bands: sortedBands(players).map(([min_elo, band]) => ({
      min_elo,
      twenty_moves: accuracyOf(map, samplesOf(band, HEADLINE_MOVES)),
      five_games: accuracyOf(map, inGroups(band, HEADLINE_GAMES)),
    })),
    individuals: {
      players: individuals.length,
      style_error: styleError(map, games) ?? null,
      one_game: accuracyOf(map, ofIndividuals(1)),
      five_games: accuracyOf(map, ofIndividuals(HEADLINE_GAMES)),
    },
  };
}

function requireOwnTeacher({ folder, manifest }: HeldOut, file: OnnxFile): void {
  const { recipe, engine_id } = readRecord(file).teacher;
  const differences = recipeDifferences(recipe, manifest.recipe, AFTER_THE_SEARCH);
  if (manifest.engine_builds.some((build) => build.engine_id !== engine_id)) differences.push('another engine');
  if (!differences.length) return;
  throw new InputError(
    `${folder} is not labelled as the rows that ${file.name} learned from: ${differences.join('; ')}. ` +
      'Label its plan again with the earlier settings, and --stockfish bundled.',
  );
}

/** Those of validation, and those of test. */
async function readPlayerGames(heldOut: HeldOut, file: OnnxFile, context: JobContext): Promise<PlayerGame[][]> {
  const splits = await readHeldOut(
    heldOut,
    { file, relabel: false, workers: 1 },
    ({ row, game, played, rating }, policy) => ({
      key: `${row.source_game_id} ${game.chess.turn}`,
      player: row.player ? playerKey(String(row.player)) : undefined,
      ply: Number(row.source_ply),
      rating,
      curve: Float32Array.from(curveOfMove(policy, played)),
    }),
    context,
  );
  return splits.map((moves) => {
    const games = [...groupBy(moves, ({ key }) => key).values()].map((own) => own.sort((a, b) => a.ply - b.ply));
    const expected = games.reduce((sum, own) => sum + (must(own.at(-1)).ply + 1) / 2, 0);
    if (moves.length < 0.8 * expected) {
      const advice = 'Make its plan with --per-game all --keep-duplicates';
      throw new InputError(`${heldOut.folder} lacks many moves of its games. ${advice}.`);
    }
    return games.map((own) => ({ ...must(own[0]), curves: own.map(({ curve }) => curve) }));
  });
}

export async function calibrateRating(heldOut: HeldOut, options: CalibrateOptions, context: JobContext) {
  const file = await readOnnxFile(options.model);
  const oldMap = readRatingMap(file);
  requireOwnTeacher(heldOut, file);
  const write = await modelWriter(file, 'rating_map', options.output, context.log);
  const [validation = [], test = []] = await readPlayerGames(heldOut, file, context);
  const range = validatedRange(onePerPlayer(validation), onePerPlayer(test), LEAST_PLAYERS);
  if (!range) throw tooFewBands(heldOut, `${LEAST_PLAYERS} players`);
  const splits = { validation: inRange(validation, range), test: inRange(test, range) };
  const fitted = fitMap(splits, range, options.speeds, oldMap?.style_error);
  if (!fitted.ok) throw new InputError(`${heldOut.folder} gives no rating map: ${fitted.reason}.`);
  const { map, isStyleMeasured } = fitted.value;
  if (!isStyleMeasured)
    context.log.warn(`too few named players have many games, so the style error stays that of ${file.name}.`);
  await write(map);
  return { rating_map: map, test: checkMap(map, splits.test) };
}
