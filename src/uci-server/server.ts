// `uci`: the engine's side of the protocol. Commands are read while a search runs, and none waits for one.

import { createInterface } from 'node:readline';
import { PlayedGame } from '../chess/played-game.js';
import type { JobContext } from '../context.js';
import { must } from '../errors.js';
import { GENERATOR } from '../io/package.js';
import { isHumanModel, readRecord } from '../players/human/record.js';
import { botSpec, type Player, type PlayerSpec } from '../players/kinds.js';
import { readOnnxFile } from '../players/model/onnx-file.js';
import { printable, quote } from '../text.js';
import { parseGo, parsePositionCommand, parseSetOption, UciOptions } from './protocol.js';
import { type SearchSetup, ServerSearch } from './search.js';

export interface ServerSetup extends Pick<SearchSetup, 'random' | 'say'> {
  /** Of what plays. */
  name: string;
  /** What plays at full strength. */
  player: PlayerSpec;
  /** The rating that the bot starts at. Without one, the strength is not limited until the GUI says so. */
  elo: number | undefined;
}

/** Searches that may wait for their turn before further input does. */
const MOST_WAITING = 64;

class Server {
  /** Those that have not answered yet, in order. A GUI should start only one at a time. */
  readonly searches: ServerSearch[] = [];
  private readonly options: UciOptions;
  private readonly players = new Map<PlayerSpec, Promise<Player>>();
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
      this.remark(this.options.set(name, value));
      void this.currentPlayer();
    },
    ucinewgame: () => {
      this.game = PlayedGame.standard(this.options.byName.UCI_Chess960.value);
    },
    position: (words) => {
      const game = parsePositionCommand(words, this.options.byName.UCI_Chess960.value);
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
    private readonly bot: Bot | undefined,
    private readonly context: JobContext,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.options = new UciOptions(bot?.range, setup.elo);
    // At once, so that its faults show without any command.
    void this.currentPlayer();
  }

  /** Returns the command. As the protocol asks, unknown words before one are skipped. */
  handle(line: string): string | undefined {
    const words = line.trim().split(/\s+/);
    const at = words.findIndex((word) => Object.hasOwn(this.commands, word));
    if (at < 0 && words[0]) this.remark(`unknown command ${quote(line)}`);
    this.commands[words[at] ?? '']?.(words.slice(at + 1));
    return words[at];
  }

  async close(): Promise<void> {
    for (const started of await Promise.allSettled(this.players.values()))
      if (started.status === 'fulfilled') await started.value.predictor.close();
  }

  /** The bot while the strength is limited. Each player starts when it is first needed. */
  private currentPlayer(): Promise<Player> {
    const spec = this.options.elo === undefined ? this.setup.player : must(this.bot);
    const known = this.players.get(spec);
    if (known !== undefined) return known;
    const starting = spec.start(this.context);
    this.players.set(spec, starting);
    this.starting = starting;
    starting.then(() => {
      if (this.starting === starting) this.starting = undefined;
    }, this.onFailure);
    return starting;
  }

  private go(words: string[]): void {
    const { options, searches } = this;
    const earlier = searches.at(-1);
    if (earlier?.isEndless) earlier.stop();
    const settings = {
      player: this.currentPlayer(),
      rating: options.elo,
      multipv: options.byName.MultiPV.value,
      overheadMs: options.byName['Move Overhead'].value,
      showWdl: options.byName.UCI_ShowWDL.value,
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

type Bot = ReturnType<typeof botSpec>;

/** The bot is the player's own model, or else the built-in one. `--elo` demands that it is calibrated. */
async function findBot({ player, elo }: ServerSetup): Promise<Bot | undefined> {
  const file = player.file ?? (await readOnnxFile('human'));
  const hasBot = elo !== undefined || (isHumanModel(file) && readRecord(file).bot);
  return hasBot ? botSpec(file, elo, { workers: 1 }) : undefined;
}

/** Ends at `quit`, or at the end of the input once every `go` has its answer. A predictor's failure ends it too. */
export async function serveUci(input: NodeJS.ReadableStream, setup: ServerSetup, context: JobContext): Promise<void> {
  const bot = await findBot(setup);
  const lines = createInterface({ input, signal: context.signal });
  const server = new Server(setup, bot, context, () => lines.close());
  const first = server.starting;
  try {
    for await (const line of lines) {
      // Only `uci` is answered before the player is ready, since a GUI gives that little time.
      if (line.trim() !== 'uci') await first;
      if (server.handle(line) === 'quit') break;
      if (server.searches.length > MOST_WAITING) await server.searches[0]?.done;
    }
    const last = server.searches.at(-1);
    if (last?.isEndless) last.stop();
    await Promise.all([last?.done, server.starting]);
    context.signal.throwIfAborted();
  } finally {
    lines.close();
    await server.close();
  }
}
