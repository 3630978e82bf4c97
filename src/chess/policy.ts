import type { Score } from './score.js';

/** The least normal float32, so that a loss can always take the logarithm of a stored probability. */
export const MIN_PROBABILITY = 2 ** -126;

export function qValue(score: Score, cpScale: number): number {
  return 'cp' in score ? Math.tanh(score.cp / cpScale) : Math.sign(score.mate);
}

/** `softmax(q / temperature)`, rounded to float32 as it is stored. */
export function softmax(q: readonly number[], temperature: number): number[] {
  const best = Math.max(...q);
  const weights = q.map((value) => Math.exp((value - best) / temperature));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => Math.max(MIN_PROBABILITY, Math.fround(weight / total)));
}
