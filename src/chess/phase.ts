import type { Chess } from 'chessops/chess';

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
