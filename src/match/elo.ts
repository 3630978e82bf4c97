// An Elo difference from a match, with a 95% interval that takes pairs of games as the independent draws.

import type { ClusteredMean } from '../clustered-mean.js';
import { clamp } from '../numbers.js';

const Z_95 = 1.959964;
/** A clean sweep would be infinite, which JSON cannot hold. */
export const MAX_ELO = 1200;
/** Pairs of the widest possible scatter that are added to those seen. A few pairs that happen to agree prove little. */
const DOUBTING_PAIRS = 2;

export interface EloEstimate {
  elo: number;
  elo_low: number;
  elo_high: number;
}

export function eloOfScore(score: number): number {
  const odds = Math.max(0, score) / Math.max(0, 1 - score);
  return clamp(400 * Math.log10(odds), -MAX_ELO, MAX_ELO);
}

/**
 * Takes the points, with a cluster for each pair. The interval is Wilson's, which holds for lopsided scores too, on as many
 * coin tosses as would scatter as much as the pairs do.
 */
export function estimateElo({ mean, standardError, clusters: pairs }: ClusteredMean): EloEstimate {
  const score = mean ?? 0.5;
  const widest = score * (1 - score);
  const seen = widest && standardError !== null ? (standardError ** 2 * pairs) / widest : 1;
  const dispersion = ((pairs - 1) * seen + DOUBTING_PAIRS) / (pairs - 1 + DOUBTING_PAIRS);
  const pull = (Z_95 ** 2 * dispersion) / pairs;
  const middle = (score + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * widest + pull ** 2 / 4) / (1 + pull);
  return { elo: eloOfScore(score), elo_low: eloOfScore(middle - reach), elo_high: eloOfScore(middle + reach) };
}
