// Legal moves, how they are spelled, and whether a position leaves any choice.

import { type Chess, castlingSide, normalizeMove } from 'chessops/chess';
import { parseSan } from 'chessops/san';
import type { NormalMove, Square } from 'chessops/types';
import { kingCastlesTo } from 'chessops/util';
import {
  codeOfUci,
  fromOfCode,
  insertSorted,
  moveCode,
  PROMOTIONS,
  promotionOfCode,
  toOfCode,
  uciOfCode,
} from './move-code.js';
import type { Position } from './position.js';

export const UCI_MOVE = /^[a-h][1-8][a-h][1-8][qrbn]?$/;

/** chessops holds castling as king takes rook, which only Chess960 spells that way. */
function spelledTarget(chess: Chess, move: NormalMove, chess960: boolean): Square {
  const side = chess960 ? undefined : castlingSide(chess, move);
  return side ? kingCastlesTo(chess.turn, side) : move.to;
}

export function spellMove(chess: Chess, move: NormalMove, chess960: boolean): string {
  return uciOfCode(moveCode(move.from, spelledTarget(chess, move, chess960), move.promotion));
}

function moveOfCode(code: number, to: Square): NormalMove {
  const [from, promotion] = [fromOfCode(code), promotionOfCode(code)];
  return promotion ? { from, to, promotion } : { from, to };
}

/** Every legal move by its UCI spelling, in ASCII order. */
export function legalMoves({ chess, chess960 }: Position): Map<string, NormalMove> {
  const context = chess.ctx();
  // A move's code, and then the square that chessops has it go to.
  const keys: number[] = [];
  // Iterating over a set of squares costs more than finding the moves does.
  for (let pieces = chess.board[chess.turn]; pieces.nonEmpty(); pieces = pieces.withoutFirst()) {
    const from = pieces.first() as Square;
    const isPawn = chess.board.pawn.has(from);
    for (let targets = chess.dests(from, context); targets.nonEmpty(); targets = targets.withoutFirst()) {
      const to = targets.first() as Square;
      const spelled = from === context.king ? spelledTarget(chess, { from, to }, chess960) : to;
      if (isPawn && (to < 8 || to >= 56))
        for (const role of PROMOTIONS) insertSorted(keys, 64 * moveCode(from, to, role) + to);
      else insertSorted(keys, 64 * moveCode(from, spelled) + to);
    }
  }
  const moves = new Map<string, NormalMove>();
  for (const key of keys) moves.set(uciOfCode(key >> 6), moveOfCode(key >> 6, key & 63));
  return moves;
}

/** A legal move from UCI, with castling spelled either way. */
export function parseUciMove(chess: Chess, uci: string): NormalMove | undefined {
  const code = codeOfUci(uci);
  const move = code < 0 ? undefined : moveOfCode(code, toOfCode(code));
  if (!move || !chess.isLegal(move)) return undefined;
  const normal = normalizeMove(chess, move) as NormalMove;
  // chessops reads any king move onto a friendly piece, or two files sideways, as castling.
  const side = castlingSide(chess, move);
  return !side || move.to === normal.to || move.to === kingCastlesTo(chess.turn, side) ? normal : undefined;
}

/** A legal move from UCI or SAN, as people write them. */
export function parseMove(chess: Chess, text: string): NormalMove | undefined {
  if (UCI_MOVE.test(text)) return parseUciMove(chess, text);
  const bare = text.replace(/(?<![+#!?])[+#!?]+$/, '');
  const move = parseSan(chess, /^[0o]-[0o](-[0o])?$/.test(bare) ? bare.replace(/[0o]/g, 'O') : bare);
  return move && 'from' in move ? move : parseUciMove(chess, bare.toLowerCase());
}

export function after(chess: Chess, move: NormalMove): Chess {
  const child = chess.clone();
  child.play(move);
  return child;
}

/** The number of moves after which the position first passes the test, or Infinity. */
export function findPly(start: Chess, moves: readonly NormalMove[], test: (chess: Chess) => boolean): number {
  const chess = start.clone();
  for (const [ply, move] of moves.entries()) {
    if (test(chess)) return ply;
    chess.play(move);
  }
  return test(chess) ? moves.length : Infinity;
}

export function isLegalLine({ chess, chess960 }: Position, line: readonly string[]): boolean {
  const current = chess.clone();
  for (const uci of line) {
    const move = parseUciMove(current, uci);
    if (!move || spellMove(current, move, chess960) !== uci) return false;
    current.play(move);
  }
  return true;
}

export const ZERO_WEIGHT_REASONS = [
  'no_legal_moves',
  'forced_move',
  'insufficient_material',
  'fifty_move_rule',
] as const;

export type ZeroWeightReason = (typeof ZERO_WEIGHT_REASONS)[number];

/** Why a position carries no policy signal, if it carries none. */
export function zeroWeightReason(chess: Chess, legalMoveCount: number): ZeroWeightReason | null {
  if (legalMoveCount === 0) return 'no_legal_moves';
  if (legalMoveCount === 1) return 'forced_move';
  if (chess.isInsufficientMaterial()) return 'insufficient_material';
  return chess.halfmoves >= 100 ? 'fifty_move_rule' : null;
}
