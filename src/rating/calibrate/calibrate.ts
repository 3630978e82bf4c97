// `calibrate --model`: fits a human model's rating map or its bot, and writes the model again with the result.

import { dirname } from 'node:path';
import { lossesOf } from '../../chess/score.js';
import type { JobContext } from '../../context.js';
import { scoreOf } from '../../dataset/row.js';
import { InputError, must } from '../../errors.js';
import { RATING_BAND } from '../../games/rating-band.js';
import type { Speed } from '../../games/speed.js';
import { requireAllMoves } from '../../inspect/fit-temperature.js';
import { makeFolder, writeDurably } from '../../io/durable.js';
import { assertWritable, statIfPresent } from '../../io/files.js';
import { HumanModel } from '../../players/human/model.js';
import {
  type BotSettings,
  type HumanRecord,
  isHumanModel,
  type RatingMap,
  readRecord,
  recordKey,
} from '../../players/human/record.js';
import { type OnnxFile, readOnnxFile, withMetadata } from '../../players/model/onnx-file.js';
import { AFTER_THE_SEARCH, recipeDifferences } from '../../recipe/recipe.js';
import { playerKey } from '../../splits/identity.js';
import { readDatasetManifest } from '../../store/open.js';
import { curveOfMove } from '../curve.js';
import { checkMap, type MapCheck } from '../map/check.js';
import { fitMap, LEAST_PLAYERS, validatedRange } from '../map/fit.js';
import { groupBy, onePerPlayer, type Side } from '../sides.js';
import { type BotBand, checkBot, fitBot, type JudgedMove, ratingsAtLimit } from './fit-bot.js';
import { HeldOut } from './held-out.js';

/** A band of the bot is validated if both splits have so many positions in it. */
const LEAST_POSITIONS = 100;

export interface FitOptions {
  model: string;
  output: string;
  speeds: Speed[];
  workers?: number | undefined;
}

export type RatingFit = { rating_map: RatingMap; test: MapCheck };
export type BotFit = { bot: BotSettings[]; test: { bands: BotBand[] } };

function rangeOf(folder: string, splits: { rating: number }[][], least: number, what: string): RatingMap['ratings'] {
  const range = validatedRange(splits, least);
  if (range) return range;
  throw new InputError(
    `${folder} has no two neighbouring bands of ${RATING_BAND} points with ${least} ${what} in both validation and test. ` +
      'Use more games, or other --splits.',
  );
}

const within = <Item extends { rating: number }>(items: Item[], [min, , max]: RatingMap['ratings']): Item[] =>
  items.filter(({ rating }) => rating >= min && rating < max);

/** A calibrated model may replace an earlier one of the same weights, and nothing else. Returns that one. */
async function checkOutput(file: OnnxFile, output: string): Promise<OnnxFile | undefined> {
  if (!/\.onnx$/i.test(output)) throw new InputError(`--output ${output} is a model, so it must end in .onnx.`);
  assertWritable(dirname(output));
  if (!statIfPresent(output)) return undefined;
  const weightsOf = (model: OnnxFile): Uint8Array => withMetadata(model, new Map());
  const old = await readOnnxFile(output);
  if (!isHumanModel(old) || Buffer.compare(weightsOf(old), weightsOf(file)))
    throw new InputError(`${output} exists, and is another model. Give --output another path, or remove it.`);
  return old;
}

async function refit<Part extends 'rating_map' | 'bot', Fit extends Required<Pick<HumanRecord, Part>>>(
  file: OnnxFile,
  part: Part,
  { output, workers }: FitOptions,
  context: JobContext,
  work: (model: HumanModel) => Promise<Fit>,
): Promise<Fit> {
  const metadata = new Map(file.metadata);
  const otherKey = recordKey(part === 'bot' ? 'rating_map' : 'bot');
  const fitted = (await checkOutput(file, output))?.metadata.get(otherKey);
  if (fitted && fitted !== metadata.get(otherKey)) {
    context.log.note(`${output} keeps the ${part === 'bot' ? 'rating map' : 'bot'} that was fitted to it before.`);
    metadata.set(otherKey, fitted);
  }
  const model = await HumanModel.open(file, workers, context);
  const result = await work(model).finally(() => model.close());
  await makeFolder(dirname(output));
  await writeDurably(output, withMetadata(file, metadata.set(recordKey(part), JSON.stringify(result[part]))));
  return result;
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

export async function calibrateRating(folder: string, options: FitOptions, context: JobContext): Promise<RatingFit> {
  const [file, heldOut] = [await readOnnxFile(options.model), new HeldOut(folder, await readDatasetManifest(folder))];
  requireOwnTeacher(heldOut, file);
  return refit(file, 'rating_map', { ...options, workers: 1 }, context, async (model) => {
    const moves = await heldOut.read(
      model,
      true,
      ({ row, game, played, rating }, outlook) => ({
        side: `${row.source_game_id} ${game.chess.turn}`,
        player: row.player ? playerKey(String(row.player)) : undefined,
        ply: Number(row.source_ply),
        rating,
        curve: Float32Array.from(curveOfMove(outlook, played)),
      }),
      context,
    );
    const [validation = [], test = []] = [moves.validation, moves.test].map((split) => {
      const sides = [...groupBy(split, ({ side }) => side).values()].map((own) => own.sort((a, b) => a.ply - b.ply));
      if (split.length < 0.8 * sides.reduce((sum, own) => sum + (must(own.at(-1)).ply + 1) / 2, 0))
        throw new InputError(
          `${folder} lacks many moves of its games. Make its plan with --per-game all --keep-duplicates.`,
        );
      return sides.map((own): Side => ({ ...must(own[0]), curves: own.map(({ curve }) => curve) }));
    });
    const ratings = rangeOf(folder, [validation, test].map(onePerPlayer), LEAST_PLAYERS, 'players');
    const splits = { validation: within(validation, ratings), test: within(test, ratings) };
    const fitted = fitMap(splits, { ratings, speeds: options.speeds }, model.record.rating_map?.style_error);
    if (!fitted.ok) throw new InputError(`${folder} gives no rating map: ${fitted.reason}.`);
    const { map, isStyleMeasured } = fitted.value;
    if (!isStyleMeasured)
      context.log.warn(`too few named players have many games, so the style's offset stays that of ${file.name}.`);
    return { rating_map: map, test: checkMap(map, splits.test) };
  });
}

export async function calibrateBot(folder: string, options: FitOptions, context: JobContext): Promise<BotFit> {
  const [file, heldOut] = [await readOnnxFile(options.model), new HeldOut(folder, await readDatasetManifest(folder))];
  requireAllMoves(folder, heldOut.manifest);
  return refit(file, 'bot', options, context, async (model) => {
    const { validation, test } = await heldOut.read(
      model,
      false,
      ({ row, played, rating }, outlook): JudgedMove => {
        const scores = new Map(row.teacher_moves.map((move) => [move.move_uci, scoreOf(move)]));
        const losses = lossesOf(outlook.moves.map((uci) => must(scores.get(uci))));
        return { game: row.source_game_id, rating, outlook, played: outlook.moves.indexOf(played), losses };
      },
      context,
    );
    const ratings = rangeOf(folder, [validation, test], LEAST_POSITIONS, 'positions');
    const bot = fitBot(within(validation, ratings), ratings[0], ratings[2]);
    const unfitted = ratingsAtLimit(bot).join(', ');
    if (unfitted) {
      context.log.warn(
        `at ${unfitted} the correction reached its limit, so \`rate\` will not agree with the bot there. More positions usually mend that.`,
      );
    }
    return { bot, test: { bands: checkBot(bot, within(test, ratings)) } };
  });
}
