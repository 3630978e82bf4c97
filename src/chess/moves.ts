// Legal moves, how they are spelled, and what the rules alone say about them.

import { type Chess, castlingSide, normalizeMove } from 'chessops/chess';
import { parseSan } from 'chessops/san';
import type { NormalMove } from 'chessops/types';
import { kingCastlesTo, makeUci, parseUci } from 'chessops/util';
import type { Position } from './position.js';
import type { Score } from './score.js';

export const UCI_MOVE = /^[a-h][1-8][a-h][1-8][qrbn]?$/;

const PROMOTIONS = ['bishop', 'knight', 'queen', 'rook'] as const;

/** chessops holds castling as king takes rook, which only Chess960 spells that way. */
export function spellMove(chess: Chess, move: NormalMove, chess960: boolean): string {
  const side = chess960 ? undefined : castlingSide(chess, move);
  return makeUci(side ? { from: move.from, to: kingCastlesTo(chess.turn, side) } : move);
}

/** Every legal move by its UCI spelling, in ASCII order. */
export function legalMoves({ chess, chess960 }: Position): Map<string, NormalMove> {
  const moves: [string, NormalMove][] = [];
  for (const [from, targets] of chess.allDests()) {
    const isPawn = chess.board.pawn.has(from);
    for (const to of targets) {
      const promotes = isPawn && (to < 8 || to >= 56);
      for (const move of promotes ? PROMOTIONS.map((promotion) => ({ from, to, promotion })) : [{ from, to }]) {
        moves.push([spellMove(chess, move, chess960), move]);
      }
    }
  }
  return new Map(moves.sort((a, b) => (a[0] < b[0] ? -1 : 1)));
}

/** A legal move from UCI, with castling spelled either way. */
export function parseUciMove(chess: Chess, uci: string): NormalMove | undefined {
  const move = UCI_MOVE.test(uci) ? parseUci(uci) : undefined;
  if (!move || !('from' in move) || !chess.isLegal(move)) return undefined;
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

/** The score of a move that ends the game at once. It outranks the engine, which can miss stalemate. */
export function ruleScore(chess: Chess, move: NormalMove): Score | undefined {
  const child = after(chess, move);
  const context = child.ctx();
  if (!child.hasDests(context)) return context.checkers.nonEmpty() ? { mate: 1 } : { cp: 0 };
  return child.isInsufficientMaterial() ? { cp: 0 } : undefined;
}
