// The games of a match as PGN.

import { dirname } from 'node:path';
import { makeGamePgn } from '../../chess/pgn-text.js';
import { InputError } from '../../errors.js';
import { makeFolder, writeDurably } from '../../io/durable.js';
import { assertWritable, startsWith, statIfPresent } from '../../io/files.js';
import { printable } from '../../text.js';
import type { FinishedGame } from './game.js';

const EVENT = 'gen-policy match';

/** The path may be that of games which cannot be played again. */
export async function checkPgnPath(path: string): Promise<void> {
  assertWritable(dirname(path));
  const start = `[Event "${EVENT}"]`;
  if (statIfPresent(path) && !(await startsWith(path, (head) => start.startsWith(head), start.length)))
    throw new InputError(`${path} exists, and no match wrote it. Give --pgn another path, or remove it.`);
}

/** It has no date, so that the same match gives the same bytes. */
function pgnOf({ number, names, game, result, forfeit }: FinishedGame): string {
  const tags = {
    Event: EVENT,
    Site: '?',
    Date: '????.??.??',
    Round: String(number),
    White: printable(names.white),
    Black: printable(names.black),
    Result: result,
    Termination: forfeit ? 'rules infraction' : 'normal',
  };
  return makeGamePgn(game, tags, forfeit ? printable(`${forfeit.player} forfeits: ${forfeit.reason}`) : game.ending);
}

/** The games before a failure or an interruption are still written. */
export async function writePgn(
  path: string,
  games: AsyncIterable<FinishedGame>,
  onGame: (game: FinishedGame) => void,
): Promise<void> {
  const failures: unknown[] = [];
  async function* texts(): AsyncGenerator<string> {
    let hasGames = false;
    try {
      for await (const game of games) {
        onGame(game);
        hasGames = true;
        yield pgnOf(game);
      }
    } catch (error) {
      // An earlier match's file is not given up for no games at all.
      if (!hasGames) throw error;
      failures.push(error);
    }
  }
  await makeFolder(dirname(path));
  await writeDurably(path, texts());
  if (failures.length) throw failures[0];
}
