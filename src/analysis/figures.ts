import { formatCount, formatPercent } from '../text.js';
import type { Distribution, Portion, Stats } from './stats.js';

function spread({ min, max, mean }: Distribution, digits = 0): string {
  return mean === null ? 'none' : `mean ${mean.toFixed(2)}, from ${min?.toFixed(digits)} to ${max?.toFixed(digits)}`;
}

const portion = ({ rows, share }: Portion): string => `${formatCount(rows)} (${formatPercent(share)})`;

/** The headline figures in words, for the terminal and the report alike. */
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
    ['Rows with a mate score', portion(stats.with_mate_score)],
    ['Zero weight', zeroWeight.join(', ') || 'none'],
    ['Positions in two splits', formatCount(stats.shared_positions)],
  ];
}
