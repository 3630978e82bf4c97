// The teacher as a player: it labels each position that it is asked about.

import { type JobContext, SILENT } from '../context.js';
import { scoreOf, teacherMoves, topMove } from '../dataset/row.js';
import { must, RunError } from '../errors.js';
import type { EnginePool } from '../labeller/pool.js';
import { type EngineChoice, startEngines } from '../labeller/start.js';
import type { Recipe } from '../recipe/recipe.js';
import type { Prediction, Predictor, Query } from './predictor.js';

export class Teacher implements Predictor {
  readonly history = 'unused';
  readonly width = 1;
  /** By whether they play Chess960, which an engine is told when it starts. */
  private readonly pools = new Map<boolean, Promise<EnginePool>>();

  private constructor(
    private readonly recipe: Recipe,
    private readonly choice: EngineChoice,
    private readonly context: JobContext,
  ) {}

  static async start(recipe: Recipe, choice: EngineChoice, context: JobContext): Promise<Teacher> {
    const teacher = new Teacher(recipe, choice, context);
    await teacher.poolFor(false);
    return teacher;
  }

  predict(queries: readonly Query[]): Promise<Prediction[]> {
    return Promise.all(queries.map((query) => this.label(query)));
  }

  async close(): Promise<void> {
    for (const started of await Promise.allSettled(this.pools.values()))
      if (started.status === 'fulfilled') await started.value.close();
  }

  private poolFor(chess960: boolean): Promise<EnginePool> {
    const options = { ...this.choice, recipe: { ...this.recipe, chess960 }, engineOptions: [], positions: 1 };
    const context = chess960 ? { ...this.context, log: SILENT } : this.context;
    const pool = this.pools.get(chess960) ?? startEngines(options, context);
    this.pools.set(chess960, pool);
    return pool;
  }

  private async label({ game }: Query): Promise<Prediction> {
    const { fen, chess960 } = game.position;
    const result = await (await this.poolFor(chess960)).label({ fen });
    if (!result.ok) throw new RunError(`${fen} could not be labelled: ${result.reason}. Try another --stockfish.`);
    const moves = teacherMoves(result.value, this.recipe);
    return {
      top: must(topMove(moves)).move_uci,
      policy: new Map(moves.map((move) => [move.move_uci, move.policy_probability])),
      moveScores: new Map(moves.map((move) => [move.move_uci, scoreOf(move)])),
      wdl: result.value.wdl ?? undefined,
    };
  }
}
