// What a player sees without searching: which squares are attacked, and what a run of captures on one would win.

import { attacks } from 'chessops/attacks';
import type { Chess } from 'chessops/chess';
import { SquareSet } from 'chessops/squareSet';
import { type Color, ROLES, type Role, type Square } from 'chessops/types';
import { opposite } from 'chessops/util';
import { WORTH } from '../../chess/material.js';

/** What a piece puts at stake, in pawns. The king's keeps it from capturing a defended piece. */
export const STAKE: Record<Role, number> = { ...WORTH, king: 100 };

export function attacksFrom({ board }: Chess, square: Square): SquareSet {
  const piece = board.get(square);
  return piece ? attacks(piece, square, board.occupied) : SquareSet.empty();
}

export const attackersOf = (chess: Chess, square: Square, color: Color): SquareSet =>
  chess.kingAttackers(square, color, chess.board.occupied);

export function attackedBy({ board }: Chess, color: Color): SquareSet {
  let attacked = SquareSet.empty();
  for (const role of ROLES) {
    for (let left = board.pieces(color, role); left.nonEmpty(); left = left.withoutFirst())
      attacked = attacked.union(attacks({ color, role }, left.first() as Square, board.occupied));
  }
  return attacked;
}

function gainOn(chess: Chess, square: Square, color: Color, prize: number, occupied: SquareSet): number {
  const attackers = chess.kingAttackers(square, color, occupied).intersect(occupied);
  if (attackers.isEmpty()) return 0;
  const role = ROLES.find((cheapest) => attackers.intersects(chess.board[cheapest])) as Role;
  const left = occupied.without(attackers.intersect(chess.board[role]).first() as Square);
  return Math.max(0, prize - gainOn(chess, square, opposite(color), STAKE[role], left));
}

/**
 * The static exchange: what `color` wins, in pawns, by capturing on a square. Each side captures with its cheapest
 * piece, and stops when that is better. Pins are not seen.
 */
export function exchangeGain(chess: Chess, square: Square, color: Color): number {
  const role = chess.board.getRole(square);
  return role ? gainOn(chess, square, color, STAKE[role], chess.board.occupied) : 0;
}

/** The pieces that a side would win something by capturing, were it to move. */
export interface Threats {
  squares: SquareSet;
  /** In pawns. */
  greatest: number;
}

/** Only `targets` are looked at, so give those squares that `color` attacks. */
export function threatsBy(chess: Chess, color: Color, targets: SquareSet): Threats {
  const { board } = chess;
  const threats = { squares: SquareSet.empty(), greatest: 0 };
  const victims = targets.intersect(board[opposite(color)]).diff(board.king);
  for (let left = victims; left.nonEmpty(); left = left.withoutFirst()) {
    const square = left.first() as Square;
    const gain = exchangeGain(chess, square, color);
    if (gain) threats.squares = threats.squares.with(square);
    threats.greatest = Math.max(threats.greatest, gain);
  }
  return threats;
}
