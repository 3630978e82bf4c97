// FEN as programs write it: six fields, single spaces and no variant. Every row has its FEN read several times, and
// chessops, which reads any other, makes new sets of squares for each piece that it places.

import { Board } from 'chessops/board';
import { parseCastlingFen } from 'chessops/fen';
import type { Setup } from 'chessops/setup';
import { SquareSet } from 'chessops/squareSet';
import { parseSquare } from 'chessops/util';

/** No two digits meet, so the board has no shorter spelling. */
const PLAIN_FEN =
  /^((?:[pnbrqkPNBRQK/]|[1-8](?![1-8])){15,71}) ([wb]) (-|[KQkq]{1,4}) (-|[a-h][36]) (\d{1,4}) (\d{1,4})$/;
const [SLASH, DIGIT_0, DIGIT_8, LOWER_CASE] = [47, 48, 56, 32];

/** The two halves of a set of squares for each piece's letter, by its character code. */
const halves = new Int32Array(2 * 128);

const half = (letter: string, high: 0 | 1): number => halves[2 * letter.charCodeAt(0) + high] as number;

const squaresOf = (black: string, white: string): SquareSet =>
  new SquareSet(half(black, 0) | half(white, 0), half(black, 1) | half(white, 1));

function parseBoard(text: string): Board | undefined {
  halves.fill(0);
  let [rank, file, whiteLow, whiteHigh] = [7, 0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === SLASH) {
      if (file !== 8 || --rank < 0) return undefined;
      file = 0;
    } else if (code <= DIGIT_8) file += code - DIGIT_0;
    else {
      const bit = 1 << (8 * rank + file++);
      (halves[2 * code + (rank >> 2)] as number) |= bit;
      if (code & LOWER_CASE) continue;
      if (rank < 4) whiteLow |= bit;
      else whiteHigh |= bit;
    }
  }
  if (rank !== 0 || file !== 8) return undefined;
  const board = Board.empty();
  board.pawn = squaresOf('p', 'P');
  board.knight = squaresOf('n', 'N');
  board.bishop = squaresOf('b', 'B');
  board.rook = squaresOf('r', 'R');
  board.queen = squaresOf('q', 'Q');
  board.king = squaresOf('k', 'K');
  board.occupied = board.pawn.union(board.knight).union(board.king).union(board.bishop).union(board.rooksAndQueens());
  board.white = new SquareSet(whiteLow, whiteHigh);
  board.black = board.occupied.diff(board.white);
  return board;
}

/** What chessops's `parseFen` gives, or undefined for any other text. Its first field is then the board's normal one. */
export function parsePlainFen(text: string): Setup | undefined {
  const [, boardField, turn, castling = '', enPassant = '', halfmoves, fullmoves] = PLAIN_FEN.exec(text) ?? [];
  const board = boardField && parseBoard(boardField);
  if (!board) return undefined;
  const rights = parseCastlingFen(board, castling);
  if (rights.isErr) return undefined;
  return {
    board,
    pockets: undefined,
    turn: turn === 'w' ? 'white' : 'black',
    castlingRights: rights.value,
    remainingChecks: undefined,
    epSquare: parseSquare(enPassant),
    halfmoves: Number(halfmoves),
    fullmoves: Math.max(1, Number(fullmoves)),
  };
}
