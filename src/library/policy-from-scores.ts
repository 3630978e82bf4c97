import type { Score } from '../chess/score.js';
import { InputError } from '../errors.js';
import { policyOf } from '../recipe/policy.js';
import { makeRecipe } from '../recipe/recipe.js';

export interface PolicyOptions {
  /** Default: 0.12. */
  temperature?: number | undefined;
  /** Default: 600. */
  cpScale?: number | undefined;
}

const isScore = (score: Score): boolean =>
  'cp' in score ? Number.isFinite(score.cp) : Number.isInteger(score.mate) && score.mate !== 0;

/** `softmax(tanh(cp / cpScale) / temperature)`, exactly as a dataset stores it. */
export function policyFromScores(scores: readonly Score[], { temperature, cpScale }: PolicyOptions = {}): number[] {
  const bad = scores.findIndex((score) => !score || typeof score !== 'object' || !isScore(score));
  if (bad >= 0)
    throw new InputError(`score ${bad} is not valid. Give { cp: number }, or { mate: moves } other than 0.`);
  return policyOf(
    scores.map((score) => ({ score, searched: true })),
    makeRecipe({ temperature, cpScale }),
  );
}
