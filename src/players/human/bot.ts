// A human model as a player. Its own policy predicts people best; the bot's is adjusted to lose as much as they do.

import type { PlayedGame } from '../../chess/played-game.js';
import { InputError, must } from '../../errors.js';
import { clamp, interpolate } from '../../numbers.js';
import type { Prediction, Predictor, Query } from '../predictor.js';
import type { HumanModel } from './model.js';
import type { HumanPolicy } from './policy.js';
import { type BotSettings, type HumanRecord, notCalibrated, type RatingRange } from './record.js';

/** For a position whose mover has no rating. */
export const USUAL_RATING = 1500;

/** The bot's settings at every rating that it is calibrated for. */
export class BotLevels {
  readonly range: RatingRange;
  private readonly levels: BotSettings[];

  constructor(
    private readonly name: string,
    { bot }: Pick<HumanRecord, 'bot'>,
  ) {
    if (!bot) throw notCalibrated(name, 'bot');
    this.levels = bot;
    this.range = { min: must(bot[0]).rating, max: must(bot.at(-1)).rating };
  }

  /** The rating in the range that is nearest. */
  nearest(rating: number): number {
    return Math.round(clamp(rating, this.range.min, this.range.max));
  }

  /** Refuses a rating outside the range. */
  at(rating: number): BotSettings {
    const { min, max } = this.range;
    if (rating < min || rating > max)
      throw new InputError(
        `${this.name} is calibrated to play from ${min} to ${max}, not at ${rating}. Choose among those.`,
      );
    const column = (key: keyof BotSettings): number[] => this.levels.map((level) => level[key]);
    const of = (key: keyof BotSettings): number => interpolate(column('rating'), column(key), rating);
    return { rating, correction: of('correction'), temperature: of('temperature'), teacher_share: of('teacher_share') };
  }
}

function predictionOf({ moves, best }: HumanPolicy, probabilities: number[]): Prediction {
  return {
    top: must(moves[probabilities.indexOf(Math.max(...probabilities))]),
    policy: new Map(moves.map((uci, at) => [uci, must(probabilities[at])])),
    score: best.score,
  };
}

export async function botPrediction(model: HumanModel, game: PlayedGame, settings: BotSettings): Promise<Prediction> {
  const policy = await model.policyOf(game);
  return predictionOf(policy, policy.ofBot(settings));
}

export class HumanPredictor implements Predictor {
  readonly history = 'used';
  readonly readsRating = true;
  readonly concurrency: number;
  readonly identity: unknown;

  /** With `levels` it is the bot. */
  constructor(
    private readonly model: HumanModel,
    private readonly levels?: BotLevels,
  ) {
    this.concurrency = model.teacher.concurrency;
    this.identity = [model.identity, levels !== undefined];
  }

  predict(queries: readonly Query[]): Promise<Prediction[]> {
    const { model, levels } = this;
    return Promise.all(
      queries.map(async ({ game, rating = USUAL_RATING }) => {
        if (levels) return botPrediction(model, game, levels.at(rating));
        const policy = await model.policyOf(game);
        return predictionOf(policy, policy.at(rating));
      }),
    );
  }

  close(): Promise<void> {
    return this.model.close();
  }
}
