// A UCI engine as a player.

import type { PlayedGame } from '../chess/played-game.js';
import { type ChosenEngine, chooseEngine } from '../engine/choose.js';
import type { Engine, Limit } from '../engine/engine.js';
import { findEngine } from '../engine/locate.js';
import { EngineFault } from '../engine/parse.js';
import { InputError, type Result } from '../errors.js';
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
