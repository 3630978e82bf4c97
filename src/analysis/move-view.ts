import { makeSan } from 'chessops/san';
import { parseUciMove } from '../chess/moves.js';
import { parsePosition } from '../chess/position.js';
import { formatScore, type Score } from '../chess/score.js';
import { scoreOf, type TeacherMove } from '../dataset/row.js';

export interface MoveView {
  uci: string;
  san: string;
  score: Score;
  scoreText: string;
  /** Null for an unsearched move. */
  depth: number | null;
  searched: boolean;
  probability: number;
}

const BOUND_SIGNS: Record<string, string> = { lower: '≥', upper: '≤' };

/** Moves as people read them, the likeliest first. A move that cannot be played keeps its UCI. */
export function viewMoves(fen: string, moves: readonly TeacherMove[]): MoveView[] {
  const position = parsePosition(fen, true);
  return moves
    .map((move) => {
      const uci = String(move.move_uci);
      const played = position.ok ? parseUciMove(position.value.chess, uci) : undefined;
      const score = scoreOf(move);
      return {
        uci,
        san: position.ok && played ? makeSan(position.value.chess, played) : uci,
        score,
        scoreText:
          (move.bound === 'lower' || move.bound === 'upper' ? BOUND_SIGNS[move.bound] : '') + formatScore(score),
        depth: move.searched ? (move.depth ?? null) : null,
        searched: move.searched,
        probability: Number(move.policy_probability),
      };
    })
    .sort((a, b) => b.probability - a.probability);
}
