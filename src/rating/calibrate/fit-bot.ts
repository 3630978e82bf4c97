// Finds the settings at which the bot gives away as much win chance per move as people do.

import { ClusteredMean } from '../../clustered-mean.js';
import { must } from '../../errors.js';
import { RATING_BAND } from '../../games/rating-band.js';
import { weightedSum } from '../../numbers.js';
import { BotLevels } from '../../players/human/bot.js';
import type { Outlook } from '../../players/human/outlook.js';
import type { BotSettings } from '../../players/human/record.js';
import { bandOf, groupBy } from '../sides.js';

/** One band alone is too noisy, so a level is fitted on the ratings this near it, the nearest counting most. */
const REACH = 600;
const MOST_CORRECTION = 600;
/** Any colder and the bot would repeat its games, so the teacher's move makes up the rest. */
const TEMPERATURES = { least: 0.6, most: 2 };
const HALVINGS = 10;

/** A position in which a person moved. `losses` are by a deeper search, in the order of the outlook's moves. */
export interface JudgedMove {
  game: string;
  rating: number;
  outlook: Outlook;
  played: number;
  losses: number[];
}

export interface BotBand extends Omit<BotSettings, 'rating'> {
  min_elo: number;
  positions: number;
  human_loss: number;
  human_loss_se: number | null;
  bot_loss: number;
  bot_loss_se: number | null;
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

const humanLoss = ({ losses, played }: JudgedMove): number => must(losses[played]);

const botLoss = ({ outlook, losses }: JudgedMove, settings: BotSettings): number =>
  weightedSum(losses, outlook.botPolicy(settings));

/** For each move, how much more often it is played a little above the mover's rating than a little below. */
function evidenceOf({ outlook, rating }: JudgedMove): number[] {
  const [below, above] = [outlook.policyAt(rating - 1), outlook.policyAt(rating + 1)];
  return above.map((probability, at) => Math.log((probability || 1) / (below[at] || 1)));
}

function fitLevel(all: readonly JudgedMove[], rating: number): BotSettings {
  const moves = all.filter((move) => Math.abs(move.rating - rating) < REACH);
  const weights = moves.map((move) => 1 - Math.abs(move.rating - rating) / REACH);
  const [losses, evidence] = [moves.map((move) => move.losses), moves.map(evidenceOf)];
  /** How much more of something the bot's moves have than the people's. */
  function excess(values: number[][], settings: BotSettings): number {
    const differences = moves.map(({ outlook, played, rating: own }, at) => {
      const ofMoves = must(values[at]);
      return weightedSum(ofMoves, outlook.botPolicy({ ...settings, rating: own })) - must(ofMoves[played]);
    });
    return weightedSum(differences, weights);
  }
  // A colder bot also seems stronger to `rate`. The correction takes that back, and puts a site's scale on the model's.
  function corrected(temperature: number, teacher_share: number): BotSettings {
    const settingsAt = (correction: number): BotSettings => ({ rating, correction, temperature, teacher_share });
    return settingsAt(bisect((tried) => excess(evidence, settingsAt(tried)), -MOST_CORRECTION, MOST_CORRECTION));
  }
  const { least, most } = TEMPERATURES;
  const temperature = bisect((tried) => excess(losses, corrected(tried, 0)), least, most);
  return corrected(
    temperature,
    temperature > least ? 0 : bisect((tried) => -excess(losses, corrected(least, tried)), 0, 1),
  );
}

export function fitBot(moves: readonly JudgedMove[], min: number, max: number): BotSettings[] {
  return Array.from({ length: (max - min) / RATING_BAND + 1 }, (_, at) => fitLevel(moves, min + RATING_BAND * at));
}

/** The ratings at which no correction was large enough. */
export const ratingsAtLimit = (bot: BotSettings[]): number[] =>
  bot.filter(({ correction }) => Math.abs(correction) > MOST_CORRECTION - 2).map(({ rating }) => rating);

/** The bot's loss is its expected one, in the same positions and at each mover's own rating. */
export function checkBot(bot: BotSettings[], moves: readonly JudgedMove[]): BotBand[] {
  const levels = new BotLevels('', { bot });
  return [...groupBy(moves, bandOf)]
    .sort((a, b) => a[0] - b[0])
    .map(([min_elo, band]) => {
      const [humans, bots] = [new ClusteredMean(), new ClusteredMean()];
      for (const game of groupBy(band, (move) => move.game).values()) {
        humans.addCluster(
          game.reduce((sum, move) => sum + humanLoss(move), 0),
          game.length,
        );
        bots.addCluster(
          game.reduce((sum, move) => sum + botLoss(move, levels.at(move.rating)), 0),
          game.length,
        );
      }
      const { correction, temperature, teacher_share } = levels.at(min_elo + RATING_BAND / 2);
      return {
        min_elo,
        positions: band.length,
        correction,
        temperature,
        teacher_share,
        human_loss: must(humans.mean),
        human_loss_se: humans.standardError,
        bot_loss: must(bots.mean),
        bot_loss_se: bots.standardError,
      };
    });
}
