// What the engine plays with: a model or the teacher at full strength, and the bot while the strength is limited.

import type { JobContext } from '../../context.js';
import { must } from '../../errors.js';
import type { Recipe } from '../../recipe/recipe.js';
import { BotLevels, HumanPredictor } from '../human/bot.js';
import { HumanModel } from '../human/model.js';
import { isHumanModel, readRecord } from '../human/record.js';
import { type OnnxFile, readOnnxFile } from '../model/onnx-file.js';
import { openModel } from '../open-model.js';
import { Teacher } from '../teacher.js';
import type { Strength } from './options.js';
import type { UciPlayer } from './search.js';

export interface UciChoices {
  model?: string | undefined;
  elo?: number | undefined;
  temperature: number;
  /** The teacher's. */
  recipe: Recipe;
  stockfish?: string | undefined;
}

export class UciPlayers {
  private readonly started = new Map<boolean, Promise<UciPlayer>>();

  private constructor(
    private readonly choices: UciChoices,
    private readonly bot: { file: OnnxFile; levels: BotLevels } | undefined,
    private readonly context: JobContext,
  ) {}

  /** Starts the one that plays first, so that its faults show at once. */
  static async open(choices: UciChoices, context: JobContext): Promise<UciPlayers> {
    const { model = 'human', elo } = choices;
    const file = await readOnnxFile(model);
    const hasBot = elo !== undefined || (isHumanModel(file) && readRecord(file).bot);
    const bot = hasBot ? { file, levels: new BotLevels(model, readRecord(file)) } : undefined;
    if (elo !== undefined) bot?.levels.at(elo);
    const players = new UciPlayers(choices, bot, context);
    await players.playerFor(elo !== undefined);
    return players;
  }

  get strength(): Strength | undefined {
    return this.bot && { ...this.bot.levels.range, elo: this.choices.elo };
  }

  playerFor(isLimited: boolean): Promise<UciPlayer> {
    const player = this.started.get(isLimited) ?? (isLimited ? this.startBot() : this.startFullStrength());
    this.started.set(isLimited, player);
    return player;
  }

  async close(): Promise<void> {
    for (const started of await Promise.allSettled(this.started.values()))
      if (started.status === 'fulfilled') await started.value.predictor.close();
  }

  private async startBot(): Promise<UciPlayer> {
    const { file, levels } = must(this.bot);
    return { predictor: new HumanPredictor(await HumanModel.open(file, 1, this.context), levels), temperature: 1 };
  }

  private async startFullStrength(): Promise<UciPlayer> {
    const { model, recipe, stockfish, temperature } = this.choices;
    if (model) return { predictor: await openModel(model, 1, this.context), temperature };
    const predictor = await Teacher.start(recipe, { stockfish, workers: 1 }, this.context);
    // The teacher's policy has the recipe's temperature in it already.
    return { predictor, temperature: temperature / recipe.temperature };
  }
}
