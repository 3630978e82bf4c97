// A UCI engine as a player: several processes of it, each lent to one search or game at a time.

import type { PlayedGame } from '../chess/played-game.js';
import type { JobContext } from '../context.js';
import { type ChosenEngine, chooseEngine, describeChoice } from '../engine/choose.js';
import type { Engine, Limit } from '../engine/engine.js';
import { findEngine } from '../engine/locate.js';
import { EngineFault } from '../engine/parse.js';
import { EnginePool, type RestartingEngine } from '../engine/pool.js';
import { InputError, type Result } from '../errors.js';
import { sha256OfFile } from '../io/hash.js';
import { defaultPlayerWorkers } from '../io/resources.js';
import { PositionError } from '../partial-result.js';
import { printable, quote } from '../text.js';
import type { Prediction, Predictor, Query } from './predictor.js';

const HASH_MB = 16;

/** An engine as a user names it. */
export interface EngineSpec {
  name: string;
  command: ChosenEngine;
  /** The strength that it is held to. */
  elo: number | undefined;
}

/** `stockfish`, `bundled`, either with `@ELO`, or a program. `stockfish` is the one that labelling would use. */
export async function parseEngineSpec(name: string, stockfish: string | undefined): Promise<EngineSpec | undefined> {
  const [, which, elo] = /^(stockfish|bundled)(?:@(\d{1,9}))?$/.exec(name) ?? [];
  const command = which ? await chooseEngine(which === 'bundled' ? which : stockfish, 1) : findEngine(name);
  return command && { name, command, elo: elo === undefined ? undefined : Number(elo) };
}

export interface SearchSettings {
  limit: Limit;
  timeoutSeconds: number | undefined;
  chess960: boolean;
}

/** How long an engine may think, as a user gives it. */
export interface SearchOptions {
  nodes: number;
  movetime?: number | undefined;
  engineTimeout?: number | undefined;
}

export function searchSettings({ nodes, movetime, engineTimeout }: SearchOptions, chess960: boolean): SearchSettings {
  return { limit: movetime ? { moveTimeMs: movetime } : { nodes }, timeoutSeconds: engineTimeout, chess960 };
}

export async function configurePlayer(engine: Engine, { name, elo }: EngineSpec, chess960: boolean): Promise<void> {
  const { options } = engine.greeting;
  const hashMb = Math.min(HASH_MB, options.get('hash')?.max ?? HASH_MB);
  await engine.configure({ threads: 1, hashMb, chess960 });
  if (elo === undefined) return;
  const { min = 0, max = Infinity } = options.get('uci_elo') ?? {};
  if (elo < min || elo > max) {
    throw new InputError(
      `${name} is out of range: ${printable(engine.greeting.name)} plays from ${min} to ${max}. Choose from those.`,
    );
  }
  await engine.setOptions([
    { name: 'UCI_LimitStrength', value: 'true' },
    { name: 'UCI_Elo', value: String(elo) },
  ]);
}

export interface EnginePlayer {
  /** A legal move, or what the engine did instead. `newGame` clears what it has learned from earlier searches. */
  choose(game: PlayedGame, newGame: boolean): Promise<Result<Prediction>>;
}

export async function chooseMove(
  engine: Engine,
  game: PlayedGame,
  newGame: boolean,
  limit: Limit,
): Promise<Prediction> {
  const { move, score } = await engine.play({ newGame, position: { fen: game.start.fen, moves: game.history }, limit });
  const top = game.spell(move);
  if (!top) throw new EngineFault(`it played the illegal move ${quote(move)}`);
  return { top, score };
}

export class EnginePlayers implements Predictor {
  readonly history = 'used';
  identity: unknown;
  /** What the engine calls itself. */
  private idName = '';
  private readonly pool: EnginePool;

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
    this.pool = new EnginePool(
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
