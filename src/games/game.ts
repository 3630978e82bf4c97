// A game that has passed the filters: its id, and its moves played out on a board.

import { hash } from 'node:crypto';
import { attacks } from 'chessops/attacks';
import type { Chess } from 'chessops/chess';
import { makeSan } from 'chessops/san';
import type { NormalMove, Role } from 'chessops/types';
import { opposite } from 'chessops/util';
import { parseMove } from '../chess/moves.js';
import { type Position, START_FEN, withoutClocks } from '../chess/position.js';
import type { MainLine } from './movetext.js';
import { inStandardSan, mayNeedRespelling } from './standard-san.js';
import type { Tags } from './tags.js';

/** Where a game stands in its batch. Lines of PGN count from the batch's start; a table gives its own line, or its row. */
export interface Place {
  line: number;
  /** The line on which `movetext` goes on at `from`. Undefined in a table, where only the row's line is known. */
  movesLine: number | undefined;
  movetext: string;
  from: number;
}

/** A game that has passed the filters. Its moves are not yet known to be legal. */
export interface Game {
  id: string;
  /** Its source does not have it in standard SAN. */
  isRespelled: boolean;
  tags: Tags;
  start: Position;
  line: MainLine;
  place: Place;
}

/** Pinned by test vectors, since the id decides the split. */
export function gameId(startFen: string, moves: string): string {
  return hash('sha256', `${withoutClocks(startFen)}\n${moves}`).slice(0, 16);
}

const ROLES: Record<string, Role> = { N: 'knight', B: 'bishop', R: 'rook', Q: 'queen', K: 'king' };

/**
 * The common moves, such as `e4` and `Nf3`, when only one piece can reach the square. Whether the move leaves
 * the king in check is cheaper to test after it is played, so that is left to the caller.
 */
function obviousMove({ board, turn }: Chess, token: string): NormalMove | undefined {
  const file = token.charCodeAt(token.length - 2) - 97;
  const rank = token.charCodeAt(token.length - 1) - 49;
  const to = 8 * rank + file;
  if (!(file >= 0 && file < 8 && rank >= 0 && rank < 8) || board[turn].has(to)) return undefined;
  if (token.length === 2) {
    const from = to + (turn === 'white' ? -8 : 8);
    const isStep = rank > 0 && rank < 7 && !board.occupied.has(to) && board.pawn.has(from) && board[turn].has(from);
    return isStep ? { from, to } : undefined;
  }
  const role = token.length === 3 ? ROLES[token.charAt(0)] : undefined;
  if (!role) return undefined;
  const from = attacks({ color: turn, role }, to, board.occupied).intersect(board.pieces(turn, role)).singleSquare();
  return from === undefined ? undefined : { from, to };
}

/** The game's moves, or undefined if one is illegal. `visit` sees the position before each, perhaps the illegal one too. */
export function playMainLine(
  { start, line }: Pick<Game, 'start' | 'line'>,
  visit?: (chess: Chess, move: NormalMove) => void,
): NormalMove[] | undefined {
  const chess = start.chess.clone();
  const moves: NormalMove[] = [];
  for (const token of line.moves.split(' ', line.plies)) {
    const move =
      obviousMove(chess, token) ?? parseMove(chess, token === 'OO' ? 'O-O' : token === 'OOO' ? 'O-O-O' : token);
    if (!move) return undefined;
    visit?.(chess, move);
    moves.push(move);
    chess.play(move);
    const king = chess.board.kingOf(opposite(chess.turn));
    if (king === undefined || chess.kingAttackers(king, chess.turn, chess.board.occupied).nonEmpty()) return undefined;
  }
  return moves;
}

function replayedSan(game: Pick<Game, 'start' | 'line'>): string | undefined {
  let moves = '';
  const isLegal = playMainLine(game, (chess, move) => {
    moves += `${makeSan(chess, move).replace(/[x=+#-]/g, '')} `;
  });
  return isLegal && moves;
}

/** The id of the moves in standard SAN, however they are spelled. Illegal ones may keep their spelling. */
export function identify(start: Position, line: MainLine): Pick<Game, 'id' | 'isRespelled'> {
  const { moves } = line;
  const quick = start.fen === START_FEN ? inStandardSan(moves) : mayNeedRespelling(moves) ? undefined : moves;
  const standard = quick ?? replayedSan({ start, line }) ?? moves;
  return { id: gameId(start.fen, standard), isRespelled: standard !== moves };
}
