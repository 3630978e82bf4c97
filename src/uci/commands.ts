// Spells what is sent to an engine.

import { InputError } from '../errors.js';
import { quote } from '../text.js';
import type { DeclaredOption, Greeting } from './parse.js';

export interface EngineOption {
  name: string;
  value: string;
}

/** Milliseconds left for each side, and added after each of its moves. */
export interface Clock {
  whiteMs: number;
  blackMs: number;
  whiteIncrementMs?: number;
  blackIncrementMs?: number;
}

export type Limit = { nodes: number } | { depth: number } | { moveTimeMs: number } | { clock: Clock };

export interface Search {
  /** Clears the engine's hash and history first, so that earlier searches cannot change this one. */
  newGame?: boolean;
  /** A legal position and the legal moves played since, which let the engine see repetitions. Default: as it was. */
  position?: { fen: string; moves?: readonly string[] };
  multipv?: number;
  limit: Limit;
  /** Only these moves are searched. */
  searchMoves?: readonly string[];
}

function limitWords(limit: Limit): string {
  if ('nodes' in limit) return `nodes ${limit.nodes}`;
  if ('depth' in limit) return `depth ${limit.depth}`;
  if ('moveTimeMs' in limit) return `movetime ${Math.round(limit.moveTimeMs)}`;
  const { whiteMs, blackMs, whiteIncrementMs = 0, blackIncrementMs = 0 } = limit.clock;
  // Stockfish reads a time of 0 as no limit.
  const [white, black] = [whiteMs, blackMs].map((left) => Math.max(1, Math.round(left)));
  return `wtime ${white} btime ${black} winc ${Math.round(whiteIncrementMs)} binc ${Math.round(blackIncrementMs)}`;
}

export function positionCommand(fen: string, moves: readonly string[] = []): string {
  return moves.length ? `position fen ${fen} moves ${moves.join(' ')}` : `position fen ${fen}`;
}

export function searchCommands({ newGame, position, multipv, limit, searchMoves }: Search): string[] {
  const go = `go ${limitWords(limit)}`;
  return [
    ...(newGame ? ['ucinewgame'] : []),
    ...(position ? [positionCommand(position.fen, position.moves)] : []),
    ...(multipv ? [`setoption name MultiPV value ${multipv}`] : []),
    // `searchmoves` takes the rest of the line, so it goes last.
    searchMoves ? `${go} searchmoves ${searchMoves.join(' ')}` : go,
  ];
}

export function refuseOption(name: string, cause: string): never {
  throw new InputError(`the engine option ${quote(name)} is refused: ${cause}.`);
}

function valueFault({ type, min, max, choices }: DeclaredOption, value: string): string | undefined {
  if (type === 'string') return /[\r\n]/.test(value) ? 'it holds a line break' : undefined;
  if (type === 'check') return value === 'true' || value === 'false' ? undefined : 'it takes true or false';
  if (type === 'combo') return choices.includes(value) ? undefined : `it takes one of ${choices.join(', ')}`;
  if (type !== 'spin') return 'it takes no value';
  const fits = /^-?\d+$/.test(value) && Number(value) >= min && Number(value) <= max;
  return fits ? undefined : `it takes a whole number from ${min} to ${max}`;
}

/** The `setoption` command, once the engine is known to accept it: Stockfish ignores a bad one in silence. */
export function optionCommand(greeting: Greeting, { name, value }: EngineOption): string {
  const offered = Array.from(greeting.options.values(), (option) => option.name).join(', ');
  const declared =
    greeting.options.get(name.toLowerCase()) ?? refuseOption(name, `${greeting.name} offers only ${offered}`);
  const fault = valueFault(declared, value);
  return fault ? refuseOption(name, fault) : `setoption name ${declared.name} value ${value}`;
}
