// Several processes of one engine, each lent to one search or game at a time.

import PQueue from 'p-queue';
import type { JobContext } from '../context.js';
import { describeChoice } from '../engine/choose.js';
import { must } from '../errors.js';
import { sha256OfFile } from '../io/hash.js';
import { PositionError } from '../partial.js';
import { EnginePlayer, type EngineSpec, type SearchSettings } from './engine.js';
import type { Prediction, Predictor, Query } from './predictor.js';
import { defaultPlayerWorkers } from './workers.js';

export class EnginePlayers implements Predictor {
  readonly history = 'used';
  identity: unknown;
  private readonly players: EnginePlayer[];
  private readonly idle: EnginePlayer[];
  private readonly queue: PQueue;

  private constructor(
    private readonly spec: EngineSpec,
    settings: SearchSettings,
    readonly concurrency: number,
    private readonly context: JobContext,
  ) {
    this.players = Array.from({ length: concurrency }, () => new EnginePlayer(spec, settings));
    this.idle = [...this.players];
    this.queue = new PQueue({ concurrency: concurrency });
    context.signal.addEventListener('abort', () => void this.close());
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
    const pool = new EnginePlayers(spec, settings, size, context);
    try {
      const [binary] = await Promise.all([
        sha256OfFile(spec.command.binary),
        ...pool.players.map((one) => one.start()),
      ]);
      pool.identity = [binary, must(pool.players[0]).idName, spec.elo, settings.limit];
      return pool;
    } catch (error) {
      await pool.close();
      context.signal.throwIfAborted();
      throw error;
    }
  }

  get description(): string {
    return describeChoice(must(this.players[0]).idName, this.spec.command);
  }

  lend<T>(work: (player: EnginePlayer) => Promise<T>): Promise<T> {
    return this.queue.add(async () => {
      const player = must(this.idle.pop());
      try {
        return await work(player);
      } catch (error) {
        this.context.signal.throwIfAborted();
        throw error;
      } finally {
        this.idle.push(player);
      }
    });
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

  async close(): Promise<void> {
    await Promise.all(this.players.map((player) => player.close()));
  }
}
