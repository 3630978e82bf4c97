// The `--pgn` of a match. Each game is added as it ends, so the file is also what a stopped match goes on from.

import { createReadStream, truncateSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { type GameResult, makeGamePgn } from '../chess/played-game.js';
import type { Log } from '../context.js';
import { InputError } from '../errors.js';
import { AppendedFile, writeDurably } from '../io/durable.js';
import { statIfPresent } from '../io/files.js';
import { plural, printable } from '../text.js';
import type { FinishedGame, GameRecord } from './game.js';

const EVENT = 'gen-policy match';
const FORFEITS = ' forfeits: ';
/** The fifty-move rule keeps a game far shorter than this. */
const MOST_GAME_BYTES = 1 << 20;

/** It has no date, so that the same match gives the same bytes. */
function pgnOf({ names, game, record: { number, result, ending, forfeit } }: FinishedGame, id: string): string {
  const tags = {
    Event: EVENT,
    Site: '?',
    Date: '????.??.??',
    Round: String(number),
    White: printable(names.white),
    Black: printable(names.black),
    Result: result,
    MatchId: id,
    Termination: forfeit ? 'rules infraction' : 'normal',
  };
  return makeGamePgn(game, tags, forfeit ? printable(forfeit.player + FORFEITS + forfeit.reason) : ending);
}

/** Undefined for a game that is not of this match. */
function recordOf(text: string, id: string): GameRecord | undefined {
  const tag = (name: string): string | undefined => new RegExp(`^\\[${name} "(.*)"\\]$`, 'm').exec(text)?.[1];
  const comment = /\{\s([^}]*)\s\}\s\S+\n\n$/.exec(text.slice(text.indexOf('\n\n')))?.[1]?.replaceAll('\n', ' ');
  if (tag('MatchId') !== id || !comment) return undefined;
  const [number, result] = [Number(tag('Round')), tag('Result') as GameResult];
  if (tag('Termination') === 'normal') return { number, result, ending: comment };
  const [player = '', ...reason] = comment.split(FORFEITS);
  return { number, result, ending: 'forfeit', forfeit: { game: number, player, reason: reason.join(FORFEITS) } };
}

export class MatchPgn {
  private readonly file: AppendedFile;
  /** In the order of the file. */
  private readonly games = new Map<number, GameRecord & { start: number; bytes: number }>();
  private size = 0;

  private constructor(
    private readonly path: string,
    private readonly id: string,
  ) {
    this.file = new AppendedFile(path);
  }

  /** Refuses a file that holds anything but games of the match with this id. */
  static async open(path: string, id: string, log: Log): Promise<MatchPgn> {
    const pgn = new MatchPgn(path, id);
    const stats = statIfPresent(path);
    if (stats && !(stats.isFile() && (await pgn.load()))) {
      throw new InputError(
        `${path} exists, and is not from a match of these players with these settings. Give --pgn another path, or remove it.`,
      );
    }
    const { size } = pgn.games;
    if (size) log.note(`${path} has ${plural(size, 'game')} of this match, which need not be played again.`);
    return pgn;
  }

  find(number: number): GameRecord | undefined {
    return this.games.get(number);
  }

  add(game: FinishedGame): void {
    const text = pgnOf(game, this.id);
    try {
      this.file.append(text);
    } catch (error) {
      // A later game must not follow a part of this one.
      if (statIfPresent(this.path)?.size) truncateSync(this.path, this.size);
      throw error;
    }
    this.index(game.record, Buffer.byteLength(text));
  }

  /** Puts the games in order, unless another process has added to the file. */
  async close(): Promise<void> {
    this.file.close();
    const found = [...this.games.values()];
    const sorted = found.toSorted((a, b) => a.number - b.number);
    if (sorted.every((game, at) => game === found[at]) || statIfPresent(this.path)?.size !== this.size) return;
    const old = await open(this.path);
    async function* texts(): AsyncGenerator<Uint8Array> {
      for (const { start, bytes } of sorted) yield (await old.read(Buffer.alloc(bytes), 0, bytes, start)).buffer;
      // Windows replaces no file that is open.
      await old.close();
    }
    await writeDurably(this.path, texts()).finally(() => old.close());
  }

  private index(record: GameRecord, bytes: number): void {
    this.games.set(record.number, { ...record, start: this.size, bytes });
    this.size += bytes;
  }

  /** False if the file holds anything else. A last game that a crash has cut short is removed. */
  private async load(): Promise<boolean> {
    let rest = '';
    for await (const chunk of createReadStream(this.path, 'latin1')) {
      rest += chunk;
      for (const [text] of rest.matchAll(/(?:.+\n)+\n(?:.+\n)+\n/gy)) {
        const record = recordOf(Buffer.from(text, 'latin1').toString(), this.id);
        if (!record) return false;
        this.index(record, text.length);
        rest = rest.slice(text.length);
      }
      if (rest.length > MOST_GAME_BYTES) return false;
    }
    const [cut, opening] = [rest.replace(/\0+$/, ''), `[Event "${EVENT}"]\n`];
    const isOurs = cut.includes('\n\n')
      ? cut.includes(`[MatchId "${this.id}"]`)
      : opening.startsWith(cut.slice(0, opening.length));
    if (isOurs && rest) truncateSync(this.path, this.size);
    return isOurs;
  }
}
