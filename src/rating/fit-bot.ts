// `calibrate --fit bot`: finds the settings at which the bot gives away as much win chance per move as people do.

import { lossesOf } from '../chess/score.js';
import type { JobContext } from '../context.js';
import { scoreOf } from '../dataset/row.js';
import { must } from '../errors.js';
import { RATING_BAND } from '../games/rating-band.js';
import { ClusteredMean, weightedSum } from '../numbers.js';
import { BotLevels } from '../players/human/bot.js';
import type { HumanPolicy } from '../players/human/policy.js';
import type { BotSettings } from '../players/human/record.js';
import { readOnnxFile } from '../players/model/onnx-file.js';
import { groupBy, inRange, sortedBands, validatedRange } from './bands.js';
import { type CalibrateOptions, type HeldOut, modelWriter, readHeldOut, tooFewBands } from './held-out.js';

/** A band is validated if both splits have so many positions in it. */
const LEAST_POSITIONS = 100;
/** One band alone is too noisy, so a level is fitted on the ratings this near it, the nearest counting most. */
const REACH = 600;
const MOST_CORRECTION = 600;
/** The teacher's share stops at this correction. More gains little, and `rate` overrates such a bot. */
const LEAST_CORRECTION_WITH_TEACHER = -450;
/** Below the least the bot would repeat its games, so there a share of the teacher's move makes it stronger instead. */
const TEMPERATURES = { least: 0.6, most: 2 };
const HALVINGS = 10;

/** A position in which a person moved. `losses` are by a deeper search, in the order of `policy.moves`. */
interface HumanMove {
  game: string;
  rating: number;
  policy: HumanPolicy;
  played: number;
  losses: number[];
}

/** Where a rising function is 0, or else the end that is nearer to that. */
function bisect(rising: (x: number) => number, least: number, most: number): number {
  if (rising(least) >= 0) return least;
  let [low, high] = [least, most];
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (low + high) / 2;
    if (rising(middle) > 0) high = middle;
    else low = middle;
  }
  return (low + high) / 2;
}

/** For each move, how much more often it is played a little above the mover's rating than a little below. */
function evidenceOf({ policy, rating }: HumanMove): number[] {
  const [below, above] = [policy.at(rating - 1), policy.at(rating + 1)];
  return above.map((probability, at) => Math.log((probability || 1) / (below[at] || 1)));
}

function fitLevel(all: readonly HumanMove[], rating: number): BotSettings {
  const moves = all.filter((move) => Math.abs(move.rating - rating) < REACH);
  const weights = moves.map((move) => 1 - Math.abs(move.rating - rating) / REACH);
  const [losses, evidence] = [moves.map((move) => move.losses), moves.map(evidenceOf)];
  /** How much more of something the bot's moves have than the people's. */
  function excess(values: number[][], settings: BotSettings): number {
    const differences = moves.map(({ policy, played, rating: own }, at) => {
      const ofMoves = must(values[at]);
      return weightedSum(ofMoves, policy.ofBot({ ...settings, rating: own })) - must(ofMoves[played]);
    });
    return weightedSum(differences, weights);
  }
  // A lower temperature makes `rate` overrate the bot. The correction undoes that, and any offset of the site's scale.
  function corrected(temperature: number, teacher_share: number): BotSettings {
    const settingsAt = (correction: number): BotSettings => ({ rating, correction, temperature, teacher_share });
    return settingsAt(bisect((tried) => excess(evidence, settingsAt(tried)), -MOST_CORRECTION, MOST_CORRECTION));
  }
  const { least, most } = TEMPERATURES;
  const temperature = bisect((tried) => excess(losses, corrected(tried, 0)), least, most);
  function excessOfTeacher(share: number): number {
    const settings = corrected(least, share);
    return Math.max(-excess(losses, settings), LEAST_CORRECTION_WITH_TEACHER - settings.correction);
  }
  return corrected(temperature, temperature > least ? 0 : bisect(excessOfTeacher, 0, 1));
}

export function fitBot(moves: readonly HumanMove[], min: number, max: number): BotSettings[] {
  return Array.from({ length: (max - min) / RATING_BAND + 1 }, (_, at) => fitLevel(moves, min + RATING_BAND * at));
}

/** The ratings at which no correction was large enough. */
export const ratingsAtLimit = (bot: BotSettings[]): number[] =>
  bot.filter(({ correction }) => Math.abs(correction) > MOST_CORRECTION - 2).map(({ rating }) => rating);

function meanByGame(moves: HumanMove[], lossOf: (move: HumanMove) => number): ClusteredMean {
  const mean = new ClusteredMean();
  for (const game of groupBy(moves, (move) => move.game).values()) {
    const total = game.reduce((sum, move) => sum + lossOf(move), 0);
    mean.addCluster(total, game.length);
  }
  return mean;
}

/** The bot's loss is its expected one, in the same positions and at each mover's own rating. */
export function checkBot(bot: BotSettings[], moves: readonly HumanMove[]) {
  const levels = new BotLevels('', { bot });
  return sortedBands(moves).map(([min_elo, band]) => {
    const humans = meanByGame(band, ({ losses, played }) => must(losses[played]));
    const bots = meanByGame(band, ({ losses, policy, rating }) => weightedSum(losses, policy.ofBot(levels.at(rating))));
    const { rating: _, ...settings } = levels.at(min_elo + RATING_BAND / 2);
    return {
      min_elo,
      positions: band.length,
      ...settings,
      human_loss: humans.mean,
      human_loss_se: humans.standardError,
      bot_loss: bots.mean,
      bot_loss_se: bots.standardError,
    };
  });
}

export type BotFit = Awaited<ReturnType<typeof calibrateBot>>;

/** The dataset has a search of every move. */
export async function calibrateBot(heldOut: HeldOut, options: CalibrateOptions, context: JobContext) {
  const file = await readOnnxFile(options.model);
  const { write } = await modelWriter(file, 'bot', options.output, context.log);
  const [validation, test] = await readHeldOut(
    heldOut,
    { file, relabel: true, workers: options.workers },
    ({ row, played, rating }, policy): HumanMove => {
      const scores = new Map(row.teacher_moves.map((move) => [move.move_uci, scoreOf(move)]));
      const losses = lossesOf(policy.moves.map((uci) => must(scores.get(uci))));
      return { game: row.source_game_id, rating, policy, played: policy.moves.indexOf(played), losses };
    },
    context,
  );
  const range = validatedRange(validation, test, LEAST_POSITIONS);
  if (!range) throw tooFewBands(heldOut, `${LEAST_POSITIONS} positions`);
  const bot = fitBot(inRange(validation, range), range.min, range.max);
  const unfitted = ratingsAtLimit(bot).join(', ');
  if (unfitted) {
    context.log.warn(
      `at ${unfitted} the correction reached its limit, so \`rate\` will not agree with the bot there. More positions usually mend that.`,
    );
  }
  await write(bot);
  return { bot, test: { bands: checkBot(bot, inRange(test, range)) } };
}
