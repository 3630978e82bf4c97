// What the engine plays with: a model or the teacher at full strength, and the bot while the strength is limited.

import type { JobContext } from '../context.js';
import { must } from '../errors.js';
import { BotLevels, HumanPredictor } from '../players/human/bot.js';
import { HumanModel } from '../players/human/model.js';
import { isHumanModel, readRecord } from '../players/human/record.js';
import { type OnnxFile, readOnnxFile } from '../players/model/onnx-file.js';
import { startModel } from '../players/open-model.js';
import { Teacher } from '../players/teacher.js';
import type { Recipe } from '../recipe/recipe.js';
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
    /** `--model`, or else the built-in human model. */
    private readonly file: OnnxFile,
    private readonly levels: BotLevels | undefined,
    private readonly context: JobContext,
  ) {}

  static async open(choices: UciChoices, context: JobContext): Promise<UciPlayers> {
    const { model = 'human', elo } = choices;
    const file = await readOnnxFile(model);
    const hasBot = elo !== undefined || (isHumanModel(file) && readRecord(file).bot);
    const levels = hasBot ? new BotLevels(model, readRecord(file)) : undefined;
    if (elo !== undefined) levels?.at(elo);
    return new UciPlayers(choices, file, levels, context);
  }

  get strength(): Strength | undefined {
    return this.levels && { ...this.levels.range, elo: this.choices.elo };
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
    const model = await HumanModel.open(this.file, 1, this.context);
    return { predictor: new HumanPredictor(model, must(this.levels)), temperature: 1 };
  }

  private async startFullStrength(): Promise<UciPlayer> {
    const { model, recipe, stockfish, temperature } = this.choices;
    if (model) return { predictor: await startModel(this.file, 1, this.context), temperature };
    const predictor = await Teacher.start(recipe, { stockfish, workers: 1 }, this.context);
    // The teacher's policy has the recipe's temperature in it already.
    return { predictor, temperature: temperature / recipe.temperature };
  }
}
