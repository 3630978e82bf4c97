// How one prediction compares with the teacher's scores and with the move that a person played.

import { lossesOf, winChance } from '../chess/score.js';
import { scoreOf, type TeacherMove } from '../dataset/row.js';
import { must } from '../errors.js';
import { weightedSum } from '../numbers.js';
import type { Prediction } from '../players/predictor.js';
import { MIN_PROBABILITY, qValue } from '../recipe/policy.js';

/** A move that gives away more points of win chance than this is a blunder. Lichess's limit is 15. */
export const BLUNDER_POINTS = 20;

/** In the order in which they are shown. docs/measuring.md defines them. */
export const MEASURES = [
  'kl',
  'top_move_agreement',
  'top_move_loss',
  'blunder_rate',
  'expected_loss',
  'rank_correlation',
  'value_error',
  'played_move_agreement',
  'played_move_log_likelihood',
  'solved',
  'points',
  'legal_top_move',
  'legal_probability',
  'top_move_unsearched',
] as const;

export type Measure = (typeof MEASURES)[number];

/** Of one row. A measure is undefined where the row or the prediction lacks what it needs. */
export type Measures = { [Name in Measure]?: number | undefined };

export type ReferenceMove = Pick<
  TeacherMove,
  'move_uci' | 'score_cp' | 'mate_distance' | 'searched' | 'policy_probability'
>;

/** The teacher's view of a position. */
export interface Reference {
  /** Every legal move. The engine's choice is the first. */
  moves: ReferenceMove[];
  cpScale: number;
}

/** Equal numbers share the mean of their ranks. The ranks are centred on 0. */
function centredRanks(numbers: readonly number[]): number[] {
  return numbers.map((number) => numbers.reduce((rank, other) => rank + Math.sign(number - other) / 2, 0));
}

/** Spearman's. Numbers that are all alike have no order to agree with. */
export function rankCorrelation(first: readonly number[], second: readonly number[]): number | undefined {
  const [a, b] = [centredRanks(first), centredRanks(second)];
  const spread = Math.sqrt(weightedSum(a, a) * weightedSum(b, b));
  return spread ? weightedSum(a, b) / spread : undefined;
}

/** A row without a legal answer is measured as a forfeit. */
function withoutAnswer({ moves }: Reference, hasPolicy: boolean): Measures {
  const loss = 100 * Math.max(...moves.map((move) => winChance(scoreOf(move))));
  const measures = { top_move_agreement: 0, top_move_loss: loss, blunder_rate: 1 };
  const kl = moves.reduce((sum, { policy_probability: p }) => sum + (p && p * Math.log(p / MIN_PROBABILITY)), 0);
  return hasPolicy ? { ...measures, kl, expected_loss: loss, rank_correlation: 0 } : measures;
}

function againstTeacher(prediction: Prediction, reference: Reference): Measures {
  const [{ top, policy, value, score }, { moves, cpScale }] = [prediction, reference];
  const scores = moves.map(scoreOf);
  const losses = lossesOf(scores);
  const wanted = moves.map((move) => move.policy_probability);
  const chosen = moves.findIndex((move) => move.move_uci === top);
  const predictedValue = score ? qValue(score, cpScale) : value;
  const measures: Measures = {
    // The teacher has no preference among moves that it gives the same probability, such as two mates.
    top_move_agreement: Number(wanted[chosen] === Math.max(...wanted)),
    top_move_loss: must(losses[chosen]),
    blunder_rate: Number(must(losses[chosen]) > BLUNDER_POINTS),
    value_error: predictedValue === undefined ? undefined : Math.abs(predictedValue - qValue(must(scores[0]), cpScale)),
  };
  if (prediction.hasNoAnswer) return { ...measures, ...withoutAnswer(reference, policy !== undefined) };
  if (!policy) return measures;
  const predicted = moves.map((move) => must(policy.get(move.move_uci)));
  let [kl, expectedLoss] = [0, 0];
  for (const [at, p] of wanted.entries()) {
    const q = predicted[at] as number;
    if (p > 0) kl += p * Math.log(p / q);
    expectedLoss += q * (losses[at] as number);
  }
  const rank_correlation = rankCorrelation(wanted, predicted);
  // Rounding can leave the KL of equal policies just below 0.
  return { ...measures, kl: Math.max(0, kl), expected_loss: expectedLoss, rank_correlation };
}

const asNumber = (truth: boolean | undefined): number | undefined => (truth === undefined ? undefined : Number(truth));

/** `played` is a legal move. */
export function measure(prediction: Prediction, reference: Reference | undefined, played?: string): Measures {
  const { policy, hasNoAnswer } = prediction;
  const likelihood = played === undefined ? undefined : policy && (hasNoAnswer ? MIN_PROBABILITY : policy.get(played));
  return {
    ...(reference && againstTeacher(prediction, reference)),
    played_move_agreement: played === undefined ? undefined : Number(!hasNoAnswer && prediction.top === played),
    played_move_log_likelihood: likelihood === undefined ? undefined : Math.log(likelihood),
    legal_top_move: asNumber(prediction.isTopLegal),
    legal_probability: prediction.legalProbability,
    top_move_unsearched: asNumber(prediction.isTopUnsearched),
  };
}
