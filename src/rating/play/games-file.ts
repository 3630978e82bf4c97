// The PGN file that holds a person's games. Finished games keep their text, with any notes that the person has added.

import { readFile, rename } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, parse } from 'node:path';
import { InputError } from '../../errors.js';
import { makeFolder, syncFolder, writeDurably } from '../../io/durable.js';
import { assertWritable, fileStamp, statIfPresent } from '../../io/files.js';
import { decodeText } from '../../io/text/text-file.js';
import { TimedGame } from './game.js';

/** Far more than the most games take, so that another collection is refused unread. */
const MAX_BYTES = 20e6;
const WAY_OUT = 'Correct it, or give --pgn another path.';

export const usualGamesPath = (): string =>
  join(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'gen-policy', 'games.pgn');

export class GamesFile {
  /** As last read or written here. Null before that. */
  private stamp: string | undefined | null = null;

  constructor(readonly path: string) {
    assertWritable(dirname(path));
  }

  /** As when a second `play` has the same file. */
  get hasChanged(): boolean {
    return fileStamp(this.path) !== this.stamp;
  }

  /** Refuses a file that holds anything but games of `play`. */
  async read(now: () => number): Promise<{ text: string; timed: TimedGame }[]> {
    const { path } = this;
    const [stamp, stats] = [fileStamp(path), statIfPresent(path)];
    if (stats && (!stats.isFile() || stats.size > MAX_BYTES))
      throw new InputError(`${path} is not a file of games from \`play\`. Give --pgn another path.`);
    const texts = stats ? decodeText(await readFile(path)).split(/^(?=\[Event )/m) : [];
    const games = texts
      .filter((text) => text.trim())
      .map((text, at) => {
        const timed = TimedGame.fromPgn(text, now);
        if (!timed.ok) throw new InputError(`${path}, game ${at + 1}: ${timed.reason}. ${WAY_OUT}`);
        return { text: `${text.trimEnd()}\n\n`, timed: timed.value };
      });
    this.stamp = stamp;
    return games;
  }

  async write(text: string): Promise<void> {
    await makeFolder(dirname(this.path));
    await writeDurably(this.path, text);
    this.stamp = fileStamp(this.path);
  }

  /** Renames it to the first free one of `games-1.pgn`, `games-2.pgn` and so on, and returns that. */
  async setAside(): Promise<string | undefined> {
    if (!statIfPresent(this.path)) return undefined;
    const { dir, name, ext } = parse(this.path);
    for (let number = 1; ; number++) {
      const path = join(dir, `${name}-${number}${ext}`);
      if (statIfPresent(path)) continue;
      await rename(this.path, path);
      await syncFolder(dirname(path));
      return path;
    }
  }
}
