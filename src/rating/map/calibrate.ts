// `calibrate --fit rating`: fits a rating map on a dataset's validation games, and measures it on its test games.

import type { JobContext } from '../../context.js';
import { InputError, must } from '../../errors.js';
import { weightedSum } from '../../numbers.js';
import { readRecord } from '../../players/human/record.js';
import { type OnnxFile, readOnnxFile } from '../../players/model/onnx-file.js';
import { AFTER_THE_SEARCH, recipeDifferences } from '../../recipe/recipe.js';
import { byBand, groupBy, inRange, sortedBands, validatedRange } from '../bands.js';
import { type CalibrateOptions, type HeldOut, modelWriter, readHeldOut, tooFewBands } from '../held-out.js';
import { isPlaceholder, nameKey } from '../names.js';
import { errorOf } from '../wording.js';
import { choiceOf, curveOfMove } from './curve.js';
import { fitMap, LEAST_PLAYERS, styleError } from './fit.js';
import { estimateRating, type RatingMap } from './rating-map.js';
import {
  bandWeights,
  type Player,
  type PlayerGame,
  playersOf,
  type RatedSample,
  samplesOfGames,
  samplesOfMoves,
} from './samples.js';
import { readRatingMaps, withMap } from './scales.js';

export type Accuracy = ReturnType<typeof accuracyOf>;
export type RatingFit = Awaited<ReturnType<typeof calibrateRating>>;

/** Each rating band has equal weight. */
export function accuracyOf(map: RatingMap, samples: RatedSample[]) {
  if (!samples.length) return { samples: 0, bias: null, bias_se: null, rms_error: null, coverage: null };
  const weights = bandWeights(samples);
  const results = samples.map((sample) => {
    const estimate = estimateRating(map, sample);
    return { error: estimate.rating - sample.rating, quoted: errorOf(estimate) };
  });
  const mean = (values: number[]): number => weightedSum(values, weights);
  const bias = mean(results.map(({ error }) => error));
  return {
    samples: samples.length,
    bias,
    bias_se:
      samples.length > 1 ? Math.hypot(...results.map(({ error }, at) => (error - bias) * must(weights[at]))) : null,
    rms_error: Math.sqrt(mean(results.map(({ error }) => error ** 2))),
    /** The share of true ratings within the two quoted errors, added in quadrature. */
    coverage: mean(results.map(({ error, quoted }) => Number(Math.abs(error) <= quoted))),
  };
}

/** How well a map does on players whom it was not fitted on. */
export function checkMap(map: RatingMap, players: readonly Player[]) {
  const fiveGames = samplesOfGames(players, 5);
  const [twentyByBand, fiveByBand] = [byBand(samplesOfMoves(players, 20)), byBand(fiveGames)];
  return {
    lengths: map.lengths.map(({ moves }) => ({ moves, ...accuracyOf(map, samplesOfMoves(players, moves)) })),
    one_game: accuracyOf(map, samplesOfGames(players, 1)),
    five_games: accuracyOf(map, fiveGames),
    bands: sortedBands(players).map(([min_elo]) => ({
      min_elo,
      twenty_moves: accuracyOf(map, twentyByBand.get(min_elo) ?? []),
      five_games: accuracyOf(map, fiveByBand.get(min_elo) ?? []),
    })),
    style_error: styleError(map, players) ?? null,
  };
}

/** The model reads its own teacher's scores, so any other labels are of no use to it. */
function hasOwnLabels({ manifest }: HeldOut, file: OnnxFile): boolean {
  const { recipe, engine_id } = readRecord(file).teacher;
  const isOwnEngine = manifest.engine_builds.every((build) => build.engine_id === engine_id);
  return isOwnEngine && !recipeDifferences(recipe, manifest.recipe, AFTER_THE_SEARCH).length;
}

/** Those of validation, and those of test. */
async function readPlayerGames(
  heldOut: HeldOut,
  file: OnnxFile,
  workers: number | undefined,
  context: JobContext,
): Promise<PlayerGame[][]> {
  const relabel = !hasOwnLabels(heldOut, file);
  if (relabel)
    context.log.note(`${heldOut.folder} is not labelled as the rows of ${file.name} were, so it is searched again.`);
  const splits = await readHeldOut(
    heldOut,
    { file, relabel, workers },
    ({ row, game, played, rating }, policy) => ({
      key: `${row.source_game_id} ${game.chess.turn}`,
      player: isPlaceholder(String(row.player ?? '')) ? undefined : nameKey(String(row.player)),
      ply: Number(row.source_ply),
      rating,
      choice: choiceOf(game, played),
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
    return games.map((own) => ({ ...must(own[0]), moves: own }));
  });
}

export async function calibrateRating(heldOut: HeldOut, options: CalibrateOptions, context: JobContext) {
  const file = await readOnnxFile(options.model);
  const { kept, write } = await modelWriter(file, 'rating_map', options.output, context.log);
  const oldMaps = readRatingMaps(kept);
  const [validation = [], test = []] = await readPlayerGames(heldOut, file, options.workers, context);
  const range = validatedRange(playersOf(validation), playersOf(test), LEAST_PLAYERS);
  if (!range) throw tooFewBands(heldOut, `${LEAST_PLAYERS} players`);
  // A style that cannot be measured is taken to be the largest known.
  const oldStyle = oldMaps.length ? Math.max(...oldMaps.map(({ style_error }) => style_error)) : undefined;
  const fitted = fitMap(playersOf(inRange(validation, range)), range, options, oldStyle);
  if (!fitted.ok) throw new InputError(`${heldOut.folder} gives no rating map: ${fitted.reason}.`);
  const { map, isStyleMeasured } = fitted.value;
  if (!isStyleMeasured)
    context.log.warn(`too few named players have many games, so the style error stays that of ${kept.name}.`);
  const maps = withMap(oldMaps, map);
  await write(maps);
  const scales = maps.map(({ scale, speeds }) => ({ scale, speeds }));
  return { rating_map: map, scales, test: checkMap(map, playersOf(inRange(test, range))) };
}
