// What the pieces are worth.

import type { Chess } from 'chessops/chess';
import { type NormalMove, ROLES, type Role } from 'chessops/types';
import { opposite } from 'chessops/util';
import { after } from './moves.js';

/** In pawns. */
export const WORTH: Record<Role, number> = { pawn: 1, knight: 3, bishop: 3, rook: 5, queen: 9, king: 0 };

/** The lead of the side to move, in centipawns. */
export function materialLead({ board, turn }: Chess): number {
  const surplus = (role: Role): number => board.pieces(turn, role).size() - board.pieces(opposite(turn), role).size();
  return ROLES.reduce((lead, role) => lead + 100 * WORTH[role] * surplus(role), 0);
}

/** What a move captures or promotes to, less its own piece if that can be taken at once. It looks no further. */
export function materialGain(chess: Chess, move: NormalMove): number {
  const next = after(chess, move);
  const gain = -materialLead(next) - materialLead(chess);
  const isAttacked = next.kingAttackers(move.to, next.turn, next.board.occupied).nonEmpty();
  return gain - (isAttacked ? 100 * WORTH[next.board.getRole(move.to) ?? 'king'] : 0);
}
