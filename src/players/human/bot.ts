// A human model as a player: as it is, which predicts people best, or as the bot, which gives away as much as they do.

import type { PlayedGame } from '../../chess/played-game.js';
import { InputError, must } from '../../errors.js';
import { clamp, interpolate } from '../../numbers.js';
import type { Prediction, Predictor, Query } from '../predictor.js';
import type { HumanModel } from './model.js';
import type { Outlook } from './outlook.js';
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
    const ratings = this.levels.map((level) => level.rating);
    const of = (key: keyof BotSettings): number =>
      interpolate(
        ratings,
        this.levels.map((level) => level[key]),
        rating,
      );
    return { rating, correction: of('correction'), temperature: of('temperature'), teacher_share: of('teacher_share') };
  }
}

function predictionOf({ moves, best }: Outlook, policy: number[]): Prediction {
  return {
    top: must(moves[policy.indexOf(Math.max(...policy))]),
    policy: new Map(moves.map((uci, at) => [uci, must(policy[at])])),
    score: best.score,
  };
}

export async function botPrediction(model: HumanModel, game: PlayedGame, settings: BotSettings): Promise<Prediction> {
  const outlook = await model.outlookOf(game);
  return predictionOf(outlook, outlook.botPolicy(settings));
}

export class HumanPredictor implements Predictor {
  readonly history = 'used';
  readonly readsRating = true;

  /** With `levels` it is the bot. */
  constructor(
    private readonly model: HumanModel,
    private readonly levels?: BotLevels,
  ) {}

  get concurrency(): number {
    return this.model.concurrency;
  }

  get identity(): unknown {
    return [this.model.identity, this.levels !== undefined];
  }

  predict(queries: readonly Query[]): Promise<Prediction[]> {
    const { model, levels } = this;
    return Promise.all(
      queries.map(async ({ game, rating = USUAL_RATING }) => {
        if (levels) return botPrediction(model, game, levels.at(rating));
        const outlook = await model.outlookOf(game);
        return predictionOf(outlook, outlook.policyAt(rating));
      }),
    );
  }

  close(): Promise<void> {
    return this.model.close();
  }
}
