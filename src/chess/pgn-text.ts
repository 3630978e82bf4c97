import { defaultGame, extend, makePgn, type PgnNodeData } from 'chessops/pgn';
import { makeSanAndPlay } from 'chessops/san';
import { must } from '../errors.js';
import { parseUciMove } from './moves.js';
import type { PlayedGame } from './played-game.js';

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
  return `${makePgn(pgn)}\n`;
}
