import type { Chess } from 'chessops/chess';
import type { NormalMove } from 'chessops/types';
import { after } from './moves.js';
import type { Score } from './score.js';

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
