// Several processes of one engine, each lent to one search or game at a time.

import type { JobContext } from '../context.js';
import { describeChoice } from '../engine/choose.js';
import type { Engine } from '../engine/engine.js';
import { EngineGroup, type RestartingEngine } from '../engine/pool.js';
import { InputError } from '../errors.js';
import { sha256OfFile } from '../io/hash.js';
import { PositionError } from '../partial.js';
import { printable } from '../text.js';
import { chooseMove, configurePlayer, type EnginePlayer, type EngineSpec, type SearchSettings } from './engine.js';
import type { Prediction, Predictor, Query } from './predictor.js';
import { defaultPlayerWorkers } from './workers.js';

export class EnginePlayers implements Predictor {
  readonly history = 'used';
  identity: unknown;
  /** What the engine calls itself. */
  private idName = '';
  private readonly pool: EngineGroup;

  private constructor(
    private readonly spec: EngineSpec,
    private readonly settings: SearchSettings,
    readonly concurrency: number,
    private readonly signal: AbortSignal,
  ) {
    const prepare = (engine: Engine): Promise<void> => {
      this.idName = printable(engine.greeting.name);
      return configurePlayer(engine, spec, settings.chess960);
    };
    this.pool = new EngineGroup(
      { command: spec.command, timeoutSeconds: settings.timeoutSeconds, prepare },
      concurrency,
    );
    signal.addEventListener('abort', () => void this.close());
  }

  /** `workers` is the number of processes; by default as many as cores and memory allow. */
  static async start(
    spec: EngineSpec,
    settings: SearchSettings,
    workers: number | undefined,
    context: JobContext,
  ): Promise<EnginePlayers> {
    if (spec.command.warning) context.log.warn(spec.command.warning);
    const size = workers ?? (await defaultPlayerWorkers(spec.command.memoryMb));
    context.signal.throwIfAborted();
    const players = new EnginePlayers(spec, settings, size, context.signal);
    async function start(engine: RestartingEngine): Promise<void> {
      const started = await engine.start();
      // A program that fails here is no engine at all, which is bad input and not a lost game.
      if (!started.ok)
        throw new InputError(`${spec.name} is not a UCI engine: ${started.reason}. Check the path, and that it runs.`);
    }
    try {
      const [binary] = await Promise.all([sha256OfFile(spec.command.binary), ...players.pool.engines.map(start)]);
      players.identity = [binary, players.idName, spec.elo, settings.limit];
      return players;
    } catch (error) {
      await players.close();
      context.signal.throwIfAborted();
      throw error;
    }
  }

  get description(): string {
    return describeChoice(this.idName, this.spec.command);
  }

  /** Keeps one process for `work`, such as a whole game. */
  async lend<T>(work: (player: EnginePlayer) => Promise<T>): Promise<T> {
    const { limit } = this.settings;
    try {
      return await this.pool.lend((engine) =>
        work({ choose: (game, newGame) => engine.attempt((started) => chooseMove(started, game, newGame, limit)) }),
      );
    } catch (error) {
      this.signal.throwIfAborted();
      throw error;
    }
  }

  /** Every search starts afresh, so that it does not matter which process takes it. */
  predict(queries: readonly Query[]): Promise<Prediction[]> {
    const ask = async (player: EnginePlayer, { game }: Query): Promise<Prediction> => {
      const first = await player.choose(game, true);
      if (first.ok) return first.value;
      const second = await player.choose(game, true);
      if (second.ok) return second.value;
      const advice = second.reason.includes(' within ')
        ? 'If it is slow, raise --engine-timeout; if it takes no node limit, give --movetime'
        : 'Try that position on the engine by hand';
      throw new PositionError(`${this.spec.name} failed twice on ${game.position.fen}: ${second.reason}. ${advice}.`);
    };
    return Promise.all(queries.map((query) => this.lend((player) => ask(player, query))));
  }

  close(): Promise<void> {
    return this.pool.stop();
  }
}
