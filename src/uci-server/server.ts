// `uci`: the engine's side of the protocol. Commands are read while a search runs, and none waits for one.

import { createInterface } from 'node:readline';
import { PlayedGame } from '../chess/played-game.js';
import { GENERATOR } from '../io/package.js';
import { printable, quote } from '../text.js';
import { parseGo, parsePositionCommand, parseSetOption } from './commands.js';
import { type Strength, UciOptions } from './options.js';
import { type SearchSetup, ServerSearch } from './search.js';

export interface ServerSetup extends Pick<SearchSetup, 'random' | 'say'> {
  /** Of what plays. */
  name: string;
  strength: Strength | undefined;
  /** The bot, or what plays at full strength. Each starts when it is first asked for. */
  playerFor(isLimited: boolean): SearchSetup['player'];
}

/** Searches that may wait for their turn before further input does. */
const MOST_WAITING = 64;

class Server {
  /** Those that have not answered yet, in order. A GUI should start only one at a time. */
  readonly searches: ServerSearch[] = [];
  private readonly options: UciOptions;
  /** A player that `readyok` must wait for. */
  starting: Promise<unknown> | undefined;
  /** After a `position` that is not valid there is none, since a move for an earlier one could be illegal. */
  private game: PlayedGame | undefined = PlayedGame.standard();

  private readonly commands: Record<string, (words: string[]) => void> = {
    uci: () => {
      const { name, say } = this.setup;
      const id = [`id name gen-policy ${GENERATOR.version} (${printable(name)})`, 'id author the gen-policy authors'];
      for (const line of [...id, ...this.options.declarations, 'uciok']) say(line);
    },
    isready: () => {
      if (this.starting !== undefined) this.starting.then(() => this.setup.say('readyok'), this.onFailure);
      else this.setup.say('readyok');
    },
    setoption: (words) => {
      const { name, value } = parseSetOption(words);
      const wasLimited = this.isLimited;
      this.remark(this.options.set(name, value));
      if (this.isLimited !== wasLimited) this.switchPlayer();
    },
    ucinewgame: () => {
      this.game = PlayedGame.standard(this.options.get('UCI_Chess960'));
    },
    position: (words) => {
      const game = parsePositionCommand(words, this.options.get('UCI_Chess960'));
      this.game = game.ok ? game.value : undefined;
      if (!game.ok) this.remark(`the position is not valid: ${game.reason}`);
    },
    go: (words) => this.go(words),
    stop: () => this.stop(),
    ponderhit: () => this.searches.at(-1)?.startClock(),
    debug: () => undefined,
    register: () => undefined,
    quit: () => this.stop(),
  };

  constructor(
    private readonly setup: ServerSetup,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.options = new UciOptions(setup.strength);
    // At once, so that its faults show without any command.
    this.switchPlayer();
  }

  private get isLimited(): boolean {
    return this.options.elo !== undefined;
  }

  /** Returns the command. As the protocol asks, unknown words before one are skipped. */
  handle(line: string): string | undefined {
    const words = line.trim().split(/\s+/);
    const at = words.findIndex((word) => Object.hasOwn(this.commands, word));
    if (at < 0 && words[0]) this.remark(`unknown command ${quote(line)}`);
    this.commands[words[at] ?? '']?.(words.slice(at + 1));
    return words[at];
  }

  private switchPlayer(): void {
    const starting = this.setup.playerFor(this.isLimited);
    this.starting = starting;
    starting.then(() => {
      if (this.starting === starting) this.starting = undefined;
    }, this.onFailure);
  }

  private go(words: string[]): void {
    const { options, searches } = this;
    const earlier = searches.at(-1);
    if (earlier?.isEndless) earlier.stop();
    const settings = {
      player: this.setup.playerFor(this.isLimited),
      rating: options.elo,
      multipv: options.get('MultiPV'),
      overheadMs: options.get('Move Overhead'),
      showWdl: options.get('UCI_ShowWDL'),
    };
    const search = new ServerSearch(this.game, parseGo(words), { ...this.setup, ...settings }, earlier?.done);
    searches.push(search);
    search.done.then(() => searches.shift(), this.onFailure);
  }

  private stop(): void {
    for (const search of this.searches) search.stop();
  }

  private remark(text: string | undefined): void {
    if (text) this.setup.say(`info string ${text}`);
  }
}

/** Ends at `quit`, or at the end of the input once every `go` has its answer. A predictor's failure ends it too. */
export async function serveUci(input: NodeJS.ReadableStream, setup: ServerSetup, signal: AbortSignal): Promise<void> {
  const lines = createInterface({ input, signal });
  const server = new Server(setup, () => lines.close());
  const first = server.starting;
  try {
    for await (const line of lines) {
      // Only `uci` is answered before the player is ready, since a GUI gives that little time.
      if (line.trim() !== 'uci') await first;
      if (server.handle(line) === 'quit') break;
      if (server.searches.length > MOST_WAITING) await server.searches[0]?.done;
    }
  } finally {
    lines.close();
  }
  const last = server.searches.at(-1);
  if (last?.isEndless) last.stop();
  await Promise.all([last?.done, server.starting]);
  signal.throwIfAborted();
}
