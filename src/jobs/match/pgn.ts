// The games of a match as PGN.

import { dirname } from 'node:path';
import { defaultGame, extend, makePgn, type PgnNodeData } from 'chessops/pgn';
import { makeSanAndPlay } from 'chessops/san';
import { parseUciMove } from '../../chess/moves.js';
import { InputError, must } from '../../errors.js';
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
  const pgn = defaultGame<PgnNodeData>(() => new Map(Object.entries(tags)));
  const chess = game.start.chess.clone();
  const moves: PgnNodeData[] = game.history.map((uci) => ({
    san: makeSanAndPlay(chess, must(parseUciMove(chess, uci))),
  }));
  must(moves.at(-1)).comments = [
    forfeit ? printable(`${forfeit.player} forfeits: ${forfeit.reason}`) : must(game.ending),
  ];
  extend(pgn.moves, moves);
  return `${makePgn(pgn)}\n`;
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
