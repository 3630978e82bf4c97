// The moves that end the game at once: by mate, stalemate or insufficient material.

import { attacks, between, bishopAttacks, knightAttacks, pawnAttacks, rookAttacks } from 'chessops/attacks';
import type { Chess } from 'chessops/chess';
import { SquareSet } from 'chessops/squareSet';
import type { NormalMove, Role, Square } from 'chessops/types';
import { opposite } from 'chessops/util';
import { must } from '../errors.js';
import { after } from './moves.js';
import type { Score } from './score.js';

const NONE = SquareSet.empty();
const ROOK_LINES = Array.from(SquareSet.full(), (square) => rookAttacks(square, NONE));
const BISHOP_LINES = Array.from(SquareSet.full(), (square) => bishopAttacks(square, NONE));

/** The score of a move that ends the game. It outranks the engine, which can miss stalemate. */
export function ruleScore(chess: Chess, move: NormalMove): Score | undefined {
  const child = after(chess, move);
  const context = child.ctx();
  if (!child.hasDests(context)) return context.checkers.nonEmpty() ? { mate: 1 } : { cp: 0 };
  return child.isInsufficientMaterial() ? { cp: 0 } : undefined;
}

/**
 * Whether two of the opponent's pieces can move and stand on no line with their king, where they could be pinned.
 * One move takes or blocks only one of them, so without a check it cannot leave the opponent without a reply.
 */
function hasTwoFreePieces({ board, turn }: Chess, king: Square): boolean {
  const color = opposite(turn);
  let pieces = board[color].without(king).diff(must(ROOK_LINES[king])).diff(must(BISHOP_LINES[king]));
  for (let free = 0; pieces.nonEmpty(); pieces = pieces.withoutFirst()) {
    const square = must(pieces.first());
    const canMove = board.pawn.has(square)
      ? !board.occupied.has(square + (color === 'white' ? 8 : -8))
      : attacks(must(board.get(square)), square, board.occupied)
          .diff(board[color])
          .nonEmpty();
    if (canMove && ++free === 2) return true;
  }
  return false;
}

/** The pieces that alone stand between the king and a slider of the side to move. */
function shieldsOf({ board, turn }: Chess, king: Square): SquareSet {
  const straight = must(ROOK_LINES[king]).intersect(board.rooksAndQueens());
  const diagonal = must(BISHOP_LINES[king]).intersect(board.bishopsAndQueens());
  let shields = NONE;
  for (const slider of straight.union(diagonal).intersect(board[turn])) {
    const blockers = between(king, slider).intersect(board.occupied);
    if (!blockers.moreThanOne()) shields = shields.union(blockers);
  }
  return shields;
}

/** Where the moves that may give check start and end. */
interface Checks {
  /** Any move from these squares may. */
  from: SquareSet;
  to: Record<Role, SquareSet>;
}

/** Undefined if a move without a check could end the game too. */
function checksOf(chess: Chess): Checks | undefined {
  const { board, turn } = chess;
  const king = must(board.kingOf(opposite(turn)));
  const isShortOfMaterial = !board.pawn.union(board.rooksAndQueens()).moreThanOne();
  if (isShortOfMaterial || !hasTwoFreePieces(chess, king)) return undefined;
  const [rook, bishop] = [rookAttacks(king, board.occupied), bishopAttacks(king, board.occupied)];
  const [pawn, knight] = [pawnAttacks(opposite(turn), king), knightAttacks(king)];
  return { from: shieldsOf(chess, king), to: { pawn, knight, bishop, rook, queen: rook.union(bishop), king: NONE } };
}

function mayGiveCheck({ board, turn, epSquare }: Chess, checks: Checks, { from, to, promotion }: NormalMove): boolean {
  // Castling, which is held as king takes rook, and en passant each change a third square.
  const isSpecial = promotion !== undefined || to === epSquare || board[turn].has(to);
  return isSpecial || checks.from.has(from) || checks.to[must(board.getRole(from))].has(to);
}

/** The `ruleScore` of each legal move that has one. In most positions only the checks are played to find out. */
export function ruleScores(chess: Chess, moves: ReadonlyMap<string, NormalMove>): Map<string, Score> {
  const checks = checksOf(chess);
  const scores = new Map<string, Score>();
  moves.forEach((move, uci) => {
    const score = !checks || mayGiveCheck(chess, checks, move) ? ruleScore(chess, move) : undefined;
    if (score) scores.set(uci, score);
  });
  return scores;
}
