// The teacher as a player: it labels each position that it is asked about.

import type { PlayedGame } from '../chess/played-game.js';
import { type JobContext, SILENT } from '../context.js';
import { scoreOf, teacherMoves } from '../dataset/row.js';
import { must } from '../errors.js';
import { PositionError } from '../partial-result.js';
import type { Build } from '../recipe/build.js';
import type { Label } from '../recipe/label.js';
import { qValue, utilitiesOf } from '../recipe/policy.js';
import type { Recipe } from '../recipe/recipe.js';
import type { TeacherPool } from '../teacher/pool.js';
import type { PoolRequest } from '../teacher/pool-thread.js';
import { type EngineChoice, type PoolOptions, startEngines } from '../teacher/start.js';
import type { Prediction, Predictor, Query } from './predictor.js';

/** An engine's network scores all won endings alike, so only a search that comes near the mate makes progress in them. */
const STALLED_BUDGET = { nodes: 150_000, multipv: 1 };
/** A value of about 330 centipawns, and plies without a capture or a pawn's move. */
const [WON_VALUE, STALLED_PLIES] = [0.5, 6];

const isStalled = ({ chess }: PlayedGame, { top, value = 0, moveScores }: Prediction): boolean =>
  value >= WON_VALUE && chess.halfmoves >= STALLED_PLIES && 'cp' in must(moveScores?.get(top));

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
    return Promise.all(
      queries.map(async ({ game, limits }) => {
        const prediction = this.predictionOf(await this.label(game));
        const mustDeepen = isStalled(game, prediction) && (this.options.recipe.nodes ?? 0) < STALLED_BUDGET.nodes;
        return mustDeepen && !limits?.isOver?.()
          ? this.predictionOf(await this.label(game, STALLED_BUDGET))
          : prediction;
      }),
    );
  }

  async label({ position: { fen, chess960 } }: PlayedGame, budget?: PoolRequest['budget']): Promise<Label> {
    const result = await (chess960 ? await this.poolFor960() : this.standard).label({ fen, budget });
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
    const scored = moves.map((move) => ({ score: scoreOf(move), searched: move.searched }));
    const utilities = utilitiesOf(scored);
    const best = utilities.indexOf(Math.max(...utilities));
    return {
      // The policy is flat in a won position, so its own top move might never mate.
      top: must(moves[best]).move_uci,
      policy: new Map(moves.map((move) => [move.move_uci, move.policy_probability])),
      value: qValue(must(scored[best]).score, this.options.recipe.cp_scale),
      utilities: new Map(moves.map((move, at) => [move.move_uci, must(utilities[at])])),
      moveScores: new Map(moves.map((move) => [move.move_uci, scoreOf(move)])),
      wdl: label.wdl ?? undefined,
    };
  }
}
