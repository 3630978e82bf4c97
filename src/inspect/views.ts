// Moves and figures as people read them, for the terminal and the report alike.

import { makeSan } from 'chessops/san';
import { parseUciMove } from '../chess/moves.js';
import { parsePosition } from '../chess/position.js';
import { formatScore } from '../chess/score.js';
import { scoreOf, type TeacherMove } from '../dataset/row.js';
import { formatCount, formatPercent } from '../text.js';
import type { Distribution, Stats } from './stats.js';

export type MoveView = ReturnType<typeof viewMoves>[number];

/** What a model makes of a position, beside the teacher. */
export interface ModelView {
  policy: Record<string, number>;
  kl: number;
  /** Its top move is the teacher's. */
  agrees: boolean;
  /** It is among the largest disagreements of a whole split. */
  isWorst?: boolean;
}

export interface PositionView {
  index: number;
  fen: string;
  caption: string;
  moves: MoveView[];
  model?: ModelView | undefined;
  /** Else it is there only as one of the largest disagreements. */
  isSampled?: boolean;
}

const BOUND_SIGNS = new Map<unknown, string>(Object.entries({ lower: '≥', upper: '≤' }));

/** Moves as people read them, the likeliest first. A move that cannot be played keeps its UCI. */
export function viewMoves(fen: string, moves: readonly TeacherMove[]) {
  const position = parsePosition(fen, true);
  const views = moves.map((move) => {
    const uci = String(move.move_uci);
    const played = position.ok ? parseUciMove(position.value.chess, uci) : undefined;
    const score = scoreOf(move);
    return {
      uci,
      san: position.ok && played ? makeSan(position.value.chess, played) : uci,
      score,
      scoreText: (BOUND_SIGNS.get(move.bound) ?? '') + formatScore(score),
      depth: move.searched ? (move.depth ?? null) : null,
      searched: move.searched,
      probability: Number(move.policy_probability),
    };
  });
  return views.sort((a, b) => b.probability - a.probability);
}

function spread({ min, max, mean }: Distribution, digits = 0): string {
  return mean === null ? 'none' : `mean ${mean.toFixed(2)}, from ${min?.toFixed(digits)} to ${max?.toFixed(digits)}`;
}

const portion = ({ rows, share }: { rows: number; share: number }): string =>
  `${formatCount(rows)} (${formatPercent(share)})`;

/** The headline figures in words. */
export function figuresOf(stats: Stats): [name: string, value: string][] {
  const zeroWeight = Object.entries(stats.zero_weight).map(([reason, rows]) => `${formatCount(rows)} ${reason}`);
  return [
    ['Legal moves', spread(stats.legal_moves)],
    ['Searched moves', spread(stats.searched_moves)],
    ['Depth of searched lines', spread(stats.depth)],
    ['Policy entropy (nats)', spread(stats.policy_entropy, 2)],
    ['Probability on unsearched moves', `mean ${formatPercent(stats.unsearched_probability.mean ?? 0)}`],
    ['Top move is unsearched', portion(stats.unsearched_top_move)],
    ['best_move is not the top move', portion(stats.best_move_not_top)],
    ['The policy is nearly uniform', portion({ rows: stats.flat_rows, share: stats.flat_rows / (stats.rows || 1) })],
    ['Rows with a mate score', portion(stats.with_mate_score)],
    ['Zero weight', zeroWeight.join(', ') || 'none'],
    ['Positions in two splits', formatCount(stats.shared_positions)],
  ];
}
