// A UCI engine that chooses moves, and is started again after any fault.

import type { PlayedGame } from '../chess/played-game.js';
import { type ChosenEngine, chooseEngine } from '../engine/choose.js';
import { Engine, type Limit } from '../engine/engine.js';
import { findEngine } from '../engine/locate.js';
import { EngineFault } from '../engine/parse.js';
import { fail, InputError, ok, type Result, RunError } from '../errors.js';
import { printable, quote } from '../text.js';
import type { Prediction } from './predictor.js';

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

export class EnginePlayer {
  /** What it calls itself, once it has started. */
  idName = '';
  private engine: Engine | undefined;
  private isClosed = false;

  constructor(
    private readonly spec: EngineSpec,
    private readonly settings: SearchSettings,
  ) {}

  /** A program that fails here is no engine at all, which is bad input and not a lost game. */
  async start(): Promise<void> {
    const started = await this.attempt(() => this.launch());
    if (!started.ok)
      throw new InputError(
        `${this.spec.name} is not a UCI engine: ${started.reason}. Check the path, and that it runs.`,
      );
  }

  /** A legal move, or what the engine did instead. `newGame` clears what it has learned from earlier searches. */
  choose(game: PlayedGame, newGame: boolean): Promise<Result<Prediction>> {
    return this.attempt(async () => {
      const engine = this.engine ?? (await this.launch());
      const position = { fen: game.start.fen, moves: game.history };
      const { move, score } = await engine.play({ newGame, position, limit: this.settings.limit });
      const top = game.spell(move);
      if (!top) throw new EngineFault(`it played the illegal move ${quote(move)}`);
      return { top, score };
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.engine?.stop();
  }

  private async launch(): Promise<Engine> {
    if (this.isClosed) throw new RunError('the engines were stopped');
    const { name, command, elo } = this.spec;
    const engine = new Engine(command, this.settings.timeoutSeconds);
    this.engine = engine;
    await engine.greet();
    const { options } = engine.greeting;
    this.idName = printable(engine.greeting.name);
    const hashMb = Math.min(HASH_MB, options.get('hash')?.max ?? HASH_MB);
    await engine.configure({ threads: 1, hashMb, chess960: this.settings.chess960 });
    if (elo === undefined) return engine;
    const { min = 0, max = Infinity } = options.get('uci_elo') ?? {};
    if (elo < min || elo > max)
      throw new InputError(`${name} is out of range: ${this.idName} plays from ${min} to ${max}. Choose from those.`);
    await engine.setOptions([
      { name: 'UCI_LimitStrength', value: 'true' },
      { name: 'UCI_Elo', value: String(elo) },
    ]);
    return engine;
  }

  private async attempt<T>(work: () => Promise<T>): Promise<Result<T>> {
    try {
      return ok(await work());
    } catch (error) {
      if (!(error instanceof EngineFault)) throw error;
      // Being stopped by us is no fault of its own.
      if (this.isClosed) throw new RunError('the engines were stopped');
      await this.engine?.stop();
      this.engine = undefined;
      return fail(error.message);
    }
  }
}
