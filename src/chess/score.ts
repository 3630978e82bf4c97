// An engine's score of a move, and the win chance that it stands for.

import { clamp } from '../numbers.js';

/** From the side to move at the root. `mate` counts moves, is never 0, and is positive when the mover mates. */
export type Score = { cp: number } | { mate: number };

/** Marks a score that the search ended with as only a lower or an upper limit. */
export type Bound = 'lower' | 'upper';

/** Per mille, for the side to move. */
export type Wdl = { win: number; draw: number; loss: number };

const BEYOND_CENTIPAWNS = 2 ** 32;

/** Sorts scores from worst to best. Only for comparing: the numbers mean nothing else. */
export function scoreOrder(score: Score): number {
  return 'cp' in score ? score.cp : Math.sign(score.mate) * BEYOND_CENTIPAWNS - score.mate;
}

export function formatScore(score: Score): string {
  if ('mate' in score) return `#${score.mate}`;
  return `${score.cp > 0 ? '+' : ''}${(score.cp / 100).toFixed(2)}`;
}

/** Tablebase wins come as about this many centipawns, whose utility is 2.83. */
const MOST_CP = 20_000;
const MATE_UTILITY = 3;

/**
 * Like q near 0, but it goes on rising, so that +15 stays above +5. Any mate is above any other score, and a mate in 1
 * has 4. Trained models depend on this scale.
 */
export function utilityOf(score: Score): number {
  if ('mate' in score) return Math.sign(score.mate) * (MATE_UTILITY + 1 / Math.sqrt(Math.abs(score.mate)));
  return 0.6 * Math.asinh(clamp(score.cp, -MOST_CP, MOST_CP) / 360);
}

/** A utility that is only estimated proves no mate, so it comes back as centipawns. */
export const centipawnsOf = (utility: number): number => clamp(360 * Math.sinh(utility / 0.6), -MOST_CP, MOST_CP);

/** A model's value is like q. 0.999 is about 2,300 centipawns. */
export const centipawnsOfValue = (value: number): number => 600 * Math.atanh(clamp(value, -0.999, 0.999));

/** Lichess's curve, from 0 to 1. */
export function winChance(score: Score): number {
  return 'mate' in score ? Number(score.mate > 0) : 1 / (1 + Math.exp(-0.00368208 * score.cp));
}

/** What each of a position's moves gives away against the best one, in points of win chance. */
export function lossesOf(scores: readonly Score[]): number[] {
  const chances = scores.map(winChance);
  const best = Math.max(...chances);
  return chances.map((chance) => 100 * (best - chance));
}
