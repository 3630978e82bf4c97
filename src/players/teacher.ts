// The teacher as a player: it labels each position that it is asked about.

import type { PlayedGame } from '../chess/played-game.js';
import { type JobContext, SILENT } from '../context.js';
import { scoreOf, teacherMoves, topMove } from '../dataset/row.js';
import { must } from '../errors.js';
import { PositionError } from '../partial-result.js';
import type { Build } from '../recipe/build.js';
import type { Label } from '../recipe/label.js';
import type { Recipe } from '../recipe/recipe.js';
import type { TeacherPool } from '../teacher/pool.js';
import { type EngineChoice, type PoolOptions, startEngines } from '../teacher/start.js';
import type { Prediction, Predictor, Query } from './predictor.js';

export class Teacher implements Predictor {
  readonly history = 'unused';
  /** An engine is told when it starts whether it plays Chess960, so that takes a pool of its own. */
  private chess960: Promise<TeacherPool> | undefined;

  private constructor(
    private readonly standard: TeacherPool,
    private readonly options: PoolOptions,
    private readonly context: JobContext,
  ) {}

  static async start(recipe: Recipe, choice: EngineChoice, context: JobContext): Promise<Teacher> {
    const options = { ...choice, recipe, engineOptions: [], positions: Infinity };
    return new Teacher(await startEngines(options, context), options, context);
  }

  get concurrency(): number {
    return this.standard.size;
  }

  get build(): Build {
    return this.standard.build;
  }

  predict(queries: readonly Query[]): Promise<Prediction[]> {
    return Promise.all(queries.map(async ({ game }) => this.predictionOf(await this.label(game))));
  }

  async label({ position: { fen, chess960 } }: PlayedGame): Promise<Label> {
    const result = await (chess960 ? await this.poolFor960() : this.standard).label({ fen });
    if (!result.ok) throw new PositionError(`${fen} could not be labelled: ${result.reason}.`);
    return result.value;
  }

  async close(): Promise<void> {
    for (const started of await Promise.allSettled([this.standard, this.chess960]))
      if (started.status === 'fulfilled') await started.value?.close();
  }

  private poolFor960(): Promise<TeacherPool> {
    const { options, context } = this;
    const recipe = { ...options.recipe, chess960: true };
    this.chess960 ??= startEngines({ ...options, recipe }, { ...context, log: SILENT });
    return this.chess960;
  }

  private predictionOf(label: Label): Prediction {
    const moves = teacherMoves(label, this.options.recipe);
    return {
      top: must(topMove(moves)).move_uci,
      policy: new Map(moves.map((move) => [move.move_uci, move.policy_probability])),
      moveScores: new Map(moves.map((move) => [move.move_uci, scoreOf(move)])),
      wdl: label.wdl ?? undefined,
    };
  }
}
