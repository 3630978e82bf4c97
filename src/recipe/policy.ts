import type { Score } from '../chess/score.js';

/** The least normal float32, so that a loss can always take the logarithm of a stored probability. */
export const MIN_PROBABILITY = 2 ** -126;

/** The part of a recipe that turns scores into a policy. */
export interface PolicySettings {
  temperature: number;
  cp_scale: number;
  cap_unsearched: boolean;
  prefer_mates: boolean;
}

export function policySettingsOf({
  temperature,
  cp_scale,
  cap_unsearched,
  prefer_mates,
}: PolicySettings): PolicySettings {
  return { temperature, cp_scale, cap_unsearched, prefer_mates };
}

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

type Moves = readonly { score: Score; searched: boolean }[];

/** The softmax's input for each move: its q, after `prefer_mates` and `cap_unsearched`. */
export function policyValues(moves: Moves, { cp_scale, prefer_mates, cap_unsearched }: PolicySettings): number[] {
  const qOf = (score: Score): number =>
    qValue(score, cp_scale) + (prefer_mates && 'mate' in score ? 1 / score.mate : 0);
  const cap = cap_unsearched
    ? Math.min(...moves.filter((move) => move.searched).map(({ score }) => qOf(score)))
    : Infinity;
  return moves.map(({ score, searched }) => {
    // Capping a mate would put it below centipawn scores again.
    const isExempt = searched || (prefer_mates && 'mate' in score && score.mate > 0);
    return isExempt ? qOf(score) : Math.min(cap, qOf(score));
  });
}

export function policyOf(moves: Moves, settings: PolicySettings): number[] {
  return softmax(policyValues(moves, settings), settings.temperature);
}
