// The published formula, which turns the scores of a position's moves into a policy.

import { type Score, utilityOf } from '../chess/score.js';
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

/** Holds each unsearched move at or below the worst searched one, since the search has rejected it. */
function capUnsearched(values: number[], moves: Moves, exceptMates: boolean): number[] {
  let cap = Infinity;
  for (const [at, { searched }] of moves.entries()) if (searched) cap = Math.min(cap, values[at] as number);
  for (const [at, { score, searched }] of moves.entries()) {
    // Capping a mate would put it below centipawn scores again.
    const isExempt = searched || (exceptMates && 'mate' in score && score.mate > 0);
    if (!isExempt) values[at] = Math.min(cap, values[at] as number);
  }
  return values;
}

/** The softmax's input for each move: its q, after `prefer_mates` and `cap_unsearched`. */
export function policyValues(moves: Moves, { cp_scale, prefer_mates, cap_unsearched }: PolicySettings): number[] {
  const values: number[] = [];
  for (const { score } of moves)
    values.push(qValue(score, cp_scale) + (prefer_mates && 'mate' in score ? 1 / score.mate : 0));
  return cap_unsearched ? capUnsearched(values, moves, prefer_mates) : values;
}

/** What students learn, and what the teacher plays by. */
export function utilitiesOf(moves: Moves): number[] {
  const values = moves.map(({ score }) => utilityOf(score));
  return capUnsearched(values, moves, true);
}

export function policyOf(moves: Moves, settings: PolicySettings): number[] {
  return softmax(policyValues(moves, settings), settings.temperature);
}

/** A policy is flat if a uniform one is within this KL of it. */
const FLAT_KL = 0.1;

/** Such a row hardly tells a good player from a random one. A forced move is counted apart, by its weight of 0. */
export const isFlat = (entropy: number, moves: number): boolean => moves > 1 && Math.log(moves) - entropy < FLAT_KL;
