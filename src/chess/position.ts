// Legal positions, to and from FEN.

import { Board } from 'chessops/board';
import { Chess, IllegalSetup, isImpossibleCheck, isStandardMaterial } from 'chessops/chess';
import { InvalidFen, makeBoardFen, makeCastlingFen, parseCastlingFen, parseFen } from 'chessops/fen';
import type { Setup } from 'chessops/setup';
import { SquareSet } from 'chessops/squareSet';
import { makeSquare, parseSquare } from 'chessops/util';
import { fail, ok, type Result } from '../errors.js';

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

export const START_FEN = 'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1';

/** Finds a FEN within other text. It tries each word once, so a long one costs no more than its length. */
export const FEN_IN_TEXT = /\b(\w+\/){7}\w+ [wb] /;

/** A legal position. Engines are sent nothing else: Stockfish crashes on many illegal ones. */
export interface Position {
  readonly chess: Chess;
  /** Normalised: six fields, and an en passant square only when the capture is legal. */
  readonly fen: string;
  readonly chess960: boolean;
  /** The text claimed castling rights that the pieces rule out. */
  readonly droppedRights: boolean;
}

const CAUSES: Record<string, string> = {
  [InvalidFen.Board]: 'the board is not 8 ranks of 8 squares',
  [InvalidFen.Turn]: 'the side to move is not w or b',
  [InvalidFen.Castling]: 'the castling field is not valid',
  [InvalidFen.EpSquare]: 'the en passant field is not a square or -',
  [InvalidFen.Halfmoves]: 'the half-move clock is not a number from 0 to 9999',
  [InvalidFen.Fullmoves]: 'the move number is not a number from 0 to 9999',
  [IllegalSetup.Empty]: 'the board is empty',
  [IllegalSetup.OppositeCheck]: 'the side not to move is in check',
  [IllegalSetup.PawnsOnBackrank]: 'a pawn stands on the first or last rank',
};

function setupFault({ board, pockets, remainingChecks }: Setup): string | undefined {
  if (pockets || remainingChecks) return 'the FEN has more than 8 ranks, or belongs to a chess variant';
  for (const color of ['white', 'black'] as const) {
    const kings = board.pieces(color, 'king').size();
    if (kings !== 1) return kings ? `there is more than one ${color} king` : `there is no ${color} king`;
  }
  return undefined;
}

/** The rights that standard chess allows: king and rook both at home. */
function standardRights({ board }: Setup): SquareSet {
  let rights = SquareSet.empty();
  if (board.kingOf('white') === 4) rights = rights.with(0).with(7);
  if (board.kingOf('black') === 60) rights = rights.with(56).with(63);
  return rights;
}

/** Chess960 castling is told from a stale `KQkq` by file letters, or by both sides sharing an unusual line-up. */
function needsChess960(chess: Chess, setup: Setup, text: string): boolean {
  const rights = chess.castles.castlingRights;
  const unusual = rights.diff(standardRights(setup));
  if (unusual.isEmpty()) return false;
  if (/[a-h]/i.test(text.trim().split(/\s+/)[2] ?? '')) return true;
  const kings = chess.board.king;
  return kings.bswap64().equals(kings) && rights.bswap64().equals(rights) && rights.size() === 4;
}

function parseSetup(text: string): Result<Setup> {
  const fields = text.trim().split(/\s+/);
  if (fields.length < 4 || fields.length > 6) {
    return fail(fields[0] ? `a FEN has 4 to 6 fields, not ${fields.length}` : 'the FEN is empty');
  }
  const parsed = parseFen(fields.join(' '));
  return parsed.isOk ? ok(parsed.value) : fail(CAUSES[parsed.error.message] ?? 'this is not a FEN of standard chess');
}

export function parsePosition(text: string, chess960: boolean): Result<Position> {
  const plain = parsePlainFen(text);
  const parsed = plain ? ok(plain) : parseSetup(text);
  if (!parsed.ok) return parsed;
  const setup = parsed.value;
  const fault = setupFault(setup);
  if (fault) return fail(fault);
  const built = Chess.fromSetup(setup);
  if (built.isErr) return fail(CAUSES[built.error.message] ?? 'the position is illegal');
  const chess = built.value;
  if (!isStandardMaterial(chess)) return fail('there are more pieces than promotions could give');
  if (isImpossibleCheck(chess) && (chess.ctx().checkers.size() > 2 || chess.toSetup().epSquare !== undefined)) {
    return fail('no move could have given this check');
  }
  if (!chess960) {
    if (needsChess960(chess, setup, text)) return fail('the castling rights need Chess960; add --chess960');
    for (const rook of chess.castles.castlingRights.diff(standardRights(setup))) chess.castles.discardRook(rook);
  }
  const droppedRights = !chess.castles.castlingRights.equals(setup.castlingRights);
  const fen = plain ? text.slice(0, text.indexOf(' ')) + fieldsAfterBoard(chess) : makePositionFen(chess);
  return ok({ chess, fen, chess960, droppedRights });
}

/** `where` counts the rows or games. */
export const droppedRightsWarning = (where: string): string =>
  `castling rights without their king or rook at home were dropped in ${where}. If this is Chess960, add --chess960.`;

/** For a FEN that `parsePosition` has already accepted. */
export function trustedPosition(fen: string, chess960: boolean): Position {
  const setup = parsePlainFen(fen) ?? parseFen(fen).unwrap();
  return { chess: Chess.fromSetup(setup).unwrap(), fen, chess960, droppedRights: false };
}

function fieldsAfterBoard(chess: Chess): string {
  const { board, turn, castlingRights, epSquare, fullmoves } = chess.toSetup();
  const enPassant = epSquare === undefined ? '-' : makeSquare(epSquare);
  // `toSetup` caps the clock at 150, which would change the position that the user gave.
  const clock = Math.min(chess.halfmoves, 9999);
  return ` ${turn[0]} ${makeCastlingFen(board, castlingRights)} ${enPassant} ${clock} ${fullmoves}`;
}

export const makePositionFen = (chess: Chess): string => makeBoardFen(chess.board) + fieldsAfterBoard(chess);

/** A normalised FEN without its clocks: equal for transpositions. */
export function withoutClocks(fen: string): string {
  return fen.slice(0, fen.lastIndexOf(' ', fen.lastIndexOf(' ') - 1));
}

export const PHASES = ['opening', 'middlegame', 'endgame'] as const;

export type Phase = (typeof PHASES)[number];

/** By the pieces other than kings and pawns, and by how far they have developed. */
export function phaseOf({ board, fullmoves }: Chess): Phase {
  const pieces = board.occupied.size() - board.pawn.size() - 2;
  if (pieces <= 6) return 'endgame';
  if (pieces <= 10 || fullmoves > 10) return 'middlegame';
  const atHome = Math.min(bitCount(board.white.lo & 0xff), bitCount(board.black.hi >>> 24));
  return atHome >= 4 ? 'opening' : 'middlegame';
}

function bitCount(bits: number): number {
  return bits ? 1 + bitCount(bits & (bits - 1)) : 0;
}
