// Writes a game as PGN.

import { defaultGame, extend, makePgn, type PgnNodeData } from 'chessops/pgn';
import { makeSanAndPlay } from 'chessops/san';
import { must } from '../errors.js';
import { parseUciMove } from './moves.js';
import type { PlayedGame } from './played-game.js';

/** PGN's export format keeps under 80 columns. A line that began with `%` or `[` would be taken for an escape or a tag. */
const LINE = /(.{1,79})(?: (?![%[])|$)/g;

export function sanMovesOf(game: PlayedGame): string[] {
  const chess = game.start.chess.clone();
  return game.history.map((uci) => makeSanAndPlay(chess, must(parseUciMove(chess, uci))));
}

/** A game from the standard start with at least one move, and a blank line. The comment follows its last move. */
export function makeGamePgn(game: PlayedGame, tags: Record<string, string>, comment: string | undefined): string {
  const pgn = defaultGame<PgnNodeData>(() => new Map(Object.entries(tags)));
  const moves = sanMovesOf(game).map((san): PgnNodeData => ({ san }));
  if (comment) must(moves.at(-1)).comments = [comment];
  extend(pgn.moves, moves);
  const [head, movetext = ''] = makePgn(pgn).trimEnd().split('\n\n');
  return `${head}\n\n${movetext.replace(LINE, '$1\n')}\n`;
}
