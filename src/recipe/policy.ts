// The published formula, which turns the scores of a position's moves into a policy.

import type { Score } from '../chess/score.js';
import type { Recipe } from './recipe.js';

/** The least normal float32, so that a loss can always take the logarithm of a stored probability. */
export const MIN_PROBABILITY = 2 ** -126;

/** The part of a recipe that turns scores into a policy. */
export type PolicySettings = Pick<Recipe, 'temperature' | 'cp_scale' | 'cap_unsearched' | 'prefer_mates'>;

export function policySettingsOf(recipe: PolicySettings): PolicySettings {
  const { temperature, cp_scale, cap_unsearched, prefer_mates } = recipe;
  return { temperature, cp_scale, cap_unsearched, prefer_mates };
}

export function qValue(score: Score, cpScale: number): number {
  return 'cp' in score ? Math.tanh(score.cp / cpScale) : Math.sign(score.mate);
}

/** `softmax(q / temperature)`, rounded to float32 as it is stored. */
export function softmax(q: readonly number[], temperature: number): number[] {
  let best = -Infinity;
  for (const value of q) best = Math.max(best, value);
  const weights: number[] = [];
  let total = 0;
  for (const value of q) {
    const weight = Math.exp((value - best) / temperature);
    weights.push(weight);
    total += weight;
  }
  for (let at = 0; at < weights.length; at++)
    weights[at] = Math.max(MIN_PROBABILITY, Math.fround((weights[at] as number) / total));
  return weights;
}

type Moves = readonly { score: Score; searched: boolean }[];

/** The softmax's input for each move: its q, after `prefer_mates` and `cap_unsearched`. */
export function policyValues(moves: Moves, { cp_scale, prefer_mates, cap_unsearched }: PolicySettings): number[] {
  const values: number[] = [];
  let cap = Infinity;
  for (const { score, searched } of moves) {
    const q = qValue(score, cp_scale) + (prefer_mates && 'mate' in score ? 1 / score.mate : 0);
    values.push(q);
    if (searched) cap = Math.min(cap, q);
  }
  if (!cap_unsearched) return values;
  for (const [at, { score, searched }] of moves.entries()) {
    // Capping a mate would put it below centipawn scores again.
    const isExempt = searched || (prefer_mates && 'mate' in score && score.mate > 0);
    if (!isExempt) values[at] = Math.min(cap, values[at] as number);
  }
  return values;
}

export function policyOf(moves: Moves, settings: PolicySettings): number[] {
  return softmax(policyValues(moves, settings), settings.temperature);
}
