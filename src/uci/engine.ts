import { InputError } from '../errors.js';
import { type EngineOption, optionCommand } from '../labeller/engine-options.js';
import type { Recipe } from '../recipe/recipe.js';
import type { EngineCommand } from './locate.js';
import { EngineFault, type Greeting, type Line, parseEvaluations, parseGreeting, parseSearch } from './parse.js';
import { EngineProcess } from './process.js';

const GREETING_SECONDS = 20;
/** Tablebases on a network disk and a large hash are slow to set up. */
const SETUP_SECONDS = 120;

export interface EngineSetup {
  command: EngineCommand;
  options: EngineOption[];
  recipe: Recipe;
  /** The deadline of a search's first attempt; by default it follows from the recipe. */
  timeoutSeconds?: number | undefined;
}

export interface Search {
  /** Resets the engine and sets this position first. Without it, position and hash stay as they are. */
  freshFen?: string;
  multipv: number;
  limit: { nodes: number } | { depth: number };
  moves?: readonly string[];
}

/** The UCI conversation with one process. */
export class Engine {
  greeting: Greeting = { name: '', options: new Map() };
  /** Multiplies every deadline, so that a retry can be more patient. */
  patience = 1;
  private readonly process: EngineProcess;

  constructor(private readonly setup: EngineSetup) {
    this.process = new EngineProcess(setup.command);
  }

  async greet(): Promise<void> {
    const seconds = this.setup.timeoutSeconds ?? GREETING_SECONDS;
    this.greeting = parseGreeting(await this.process.exchange(['uci'], 'uciok', Math.max(5, seconds) * this.patience));
    const commands = this.setup.options.map((option) => optionCommand(this.greeting, option));
    if (commands.length) await this.process.exchange([...commands, 'isready'], 'readyok', SETUP_SECONDS);
  }

  async configure({ threads, hash_mb, chess960 }: Pick<Recipe, 'threads' | 'hash_mb' | 'chess960'>): Promise<void> {
    const { name, options } = this.greeting;
    const most = (option: string, otherwise: number): number => options.get(option)?.max ?? otherwise;
    if (threads > most('threads', 1)) throw new InputError(`${name} allows at most --threads ${most('threads', 1)}.`);
    if (hash_mb > most('hash', Infinity)) throw new InputError(`${name} allows at most --hash-mb ${most('hash', 0)}.`);
    if (chess960 && !options.has('uci_chess960')) throw new InputError(`${name} does not play Chess960.`);
    const commands = Object.entries({ Threads: threads, Hash: hash_mb, UCI_Chess960: chess960, UCI_ShowWDL: true })
      .filter(([option]) => options.has(option.toLowerCase()))
      .map(([option, value]) => `setoption name ${option} value ${value}`);
    await this.process.exchange([...commands, 'isready'], 'readyok', SETUP_SECONDS);
  }

  async search({ freshFen, multipv, limit, moves }: Search): Promise<Line[]> {
    const go = 'nodes' in limit ? `go nodes ${limit.nodes}` : `go depth ${limit.depth}`;
    const commands = [
      ...(freshFen ? ['ucinewgame', `position fen ${freshFen}`] : []),
      `setoption name MultiPV value ${multipv}`,
      // `searchmoves` takes the rest of the line.
      moves ? `${go} searchmoves ${moves.join(' ')}` : go,
    ];
    const seconds = this.deadline('nodes' in limit ? limit.nodes : 0);
    return parseSearch(await this.process.exchange(commands, 'bestmove', seconds));
  }

  /** The static evaluation after each move, in centipawns from White's side. No move may give check. */
  async evaluateChildren(fen: string, moves: readonly string[]): Promise<number[]> {
    const commands = moves.flatMap((move) => [`position fen ${fen} moves ${move}`, 'eval']);
    // Back to the root, for any search that follows.
    commands.push(`position fen ${fen}`, 'isready');
    const values = parseEvaluations(await this.process.exchange(commands, 'readyok', this.deadline(0)));
    if (values.length !== moves.length) throw new EngineFault('it did not answer `eval` as Stockfish does');
    return values;
  }

  /** How the engine says that it was built; empty if it does not. */
  async compilerReport(): Promise<string> {
    return this.process.exchange(['compiler', 'isready'], 'readyok', this.deadline(0));
  }

  async stop(): Promise<void> {
    this.process.kill();
    await this.process.exited;
  }

  /** Allows 10,000 nodes a second, about 1/30 of the slowest build's speed. A late search is redone, never cut short. */
  private deadline(nodes: number): number {
    return this.patience * (this.setup.timeoutSeconds ?? 5 + nodes / 10_000 + this.setup.recipe.hash_mb / 100);
  }
}
