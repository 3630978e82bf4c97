// Talks UCI to one engine: its options, and searches under any limit.
import { InputError } from '../errors.js';
import { quote } from '../text.js';
import type { EngineCommand } from './locate.js';
import {
  type BestMove,
  type DeclaredOption,
  EngineFault,
  type Greeting,
  type Line,
  parseBestMove,
  parseEvaluations,
  parseGreeting,
  parseSearch,
} from './parse.js';
import { EngineProcess } from './process.js';

const GREETING_SECONDS = 20;
/** Tablebases on a network disk and a large hash are slow to set up. */
const SETUP_SECONDS = 120;
/** About 1/30 of the slowest build's speed. */
const LEAST_NODES_PER_SECOND = 10_000;

export interface EngineOption {
  name: string;
  value: string;
}

export type Limit = { nodes: number } | { depth: number } | { moveTimeMs: number };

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
  return `movetime ${Math.round(limit.moveTimeMs)}`;
}

function positionCommand(fen: string, moves: readonly string[] = []): string {
  return moves.length ? `position fen ${fen} moves ${moves.join(' ')}` : `position fen ${fen}`;
}

function searchCommands({ newGame, position, multipv, limit, searchMoves }: Search): string[] {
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

export interface EngineSettings {
  threads: number;
  hashMb: number;
  chess960: boolean;
}

/** The longest that an honest search takes. A depth says nothing of that, so a deep one needs a timeout of its own. */
function secondsAllowed(limit: Limit): number {
  if ('nodes' in limit) return limit.nodes / LEAST_NODES_PER_SECOND;
  return 'moveTimeMs' in limit ? limit.moveTimeMs / 1000 : 0;
}

/** The UCI conversation with one process. A call that the engine fails throws an `EngineFault`. */
export class Engine {
  greeting: Greeting = { name: '', options: new Map() };
  /** Multiplies every deadline, so that a retry can be more patient. */
  patience = 1;
  private readonly process: EngineProcess;
  private hashMb = 0;

  /** `timeoutSeconds` is the deadline of every search. By default that follows from the search's limit. */
  constructor(
    command: EngineCommand,
    private readonly timeoutSeconds?: number,
  ) {
    this.process = new EngineProcess(command);
  }

  async greet(): Promise<void> {
    const seconds = Math.max(5, this.timeoutSeconds ?? GREETING_SECONDS) * this.patience;
    this.greeting = parseGreeting(await this.process.exchange(['uci'], 'uciok', seconds));
  }

  /** Sets any options that the engine declares, such as `UCI_Elo` or `SyzygyPath`, and refuses others. */
  async setOptions(options: readonly EngineOption[]): Promise<void> {
    const commands = options.map((option) => optionCommand(this.greeting, option));
    if (commands.length) await this.process.exchange([...commands, 'isready'], 'readyok', SETUP_SECONDS);
  }

  /** Sets the options that nearly every engine has, and skips those that this one lacks and can do without. */
  async configure({ threads, hashMb, chess960 }: EngineSettings): Promise<void> {
    const { name, options } = this.greeting;
    const most = (option: string, otherwise: number): number => options.get(option)?.max ?? otherwise;
    if (threads > most('threads', 1)) throw new InputError(`${name} allows at most --threads ${most('threads', 1)}.`);
    if (hashMb > most('hash', Infinity)) throw new InputError(`${name} allows at most --hash-mb ${most('hash', 0)}.`);
    if (chess960 && !options.has('uci_chess960')) throw new InputError(`${name} does not play Chess960.`);
    const commands = Object.entries({ Threads: threads, Hash: hashMb, UCI_Chess960: chess960, UCI_ShowWDL: true })
      .filter(([option]) => options.has(option.toLowerCase()))
      .map(([option, value]) => `setoption name ${option} value ${value}`);
    await this.process.exchange([...commands, 'isready'], 'readyok', SETUP_SECONDS);
    this.hashMb = hashMb;
  }

  /** The lines of a search, best first. */
  async analyse(search: Search): Promise<Line[]> {
    return parseSearch(await this.go(search));
  }

  /** The move that the engine chooses. The caller checks that it is legal. */
  async play(search: Search): Promise<BestMove> {
    return parseBestMove(await this.go(search));
  }

  /** The static evaluation after each move, in centipawns from White's side. No move may give check. */
  async evaluateChildren(fen: string, moves: readonly string[]): Promise<number[]> {
    const commands = moves.flatMap((move) => [positionCommand(fen, [move]), 'eval']);
    // Back to the root, for any search that follows.
    commands.push(positionCommand(fen), 'isready');
    const values = parseEvaluations(await this.process.exchange(commands, 'readyok', this.deadline(0)));
    if (values.length !== moves.length) throw new EngineFault('it did not answer `eval` as Stockfish does');
    return values;
  }

  /** How the engine says that it was built; empty if it does not. */
  async compilerReport(): Promise<string> {
    return this.process.exchange(['compiler', 'isready'], 'readyok', this.deadline(0));
  }

  async stop(): Promise<void> {
    this.process.stop();
    await this.process.exited;
  }

  private go(search: Search): Promise<string> {
    return this.process.exchange(searchCommands(search), 'bestmove', this.deadline(secondsAllowed(search.limit)));
  }

  /** A late engine is ended, never told to `stop`: a search that was cut short would give another answer. */
  private deadline(searchSeconds: number): number {
    return this.patience * (this.timeoutSeconds ?? 5 + searchSeconds + this.hashMb / 100);
  }
}
