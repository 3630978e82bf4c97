// The measures: how one prediction compares with the teacher's scores, the played move or a solution.
// A new measure is one more entry of the table below. docs/measures.md defines them for users.

import type { PlayedGame } from '../chess/played-game.js';
import { lossesOf, type Score, scoreOrder, winChance } from '../chess/score.js';
import { scoreOf, type TeacherMove } from '../dataset/row.js';
import { must } from '../errors.js';
import { weightedSum } from '../numbers.js';
import { type Prediction, uniformPrediction } from '../players/predictor.js';
import { isFlat, MIN_PROBABILITY, qValue } from '../recipe/policy.js';

/** A move that gives away more points of win chance than this is a blunder. Lichess's limit is 15. */
const BLUNDER_POINTS = 20;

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

/** The teacher's side of a comparison. Its lists are in the order of `moves`. */
interface TeacherView extends Reference {
  scores: Score[];
  /** In points of win chance. */
  losses: number[];
  policy: number[];
  /** The prediction's policy, if it has one. */
  predicted: number[] | undefined;
  /** The index of the prediction's top move. */
  top: number;
  /** What that move loses. A prediction without a legal answer forfeits the whole win chance. */
  topLoss: number;
}

/** How the top moves fared in a puzzle or a suite. */
type SolutionResult = { solved?: number | undefined; points?: number | undefined };

/** All that is known of one row. */
type Comparison = Prediction & SolutionResult & { teacher: TeacherView | undefined; played: string | undefined };

interface Definition {
  /** `digits` are those after the point; a share is shown in per cent. Only a measure with a `heading` is shown by group. */
  shown: { label: string; unit?: string; heading?: string; digits: number | 'share' };
  /** Its baseline is the mean over every legal move as the top one, or this number. Otherwise it is a uniform policy's. */
  baseline?: 'any move' | number;
  /** Undefined where the row or the prediction lacks what it needs. True counts as 1. */
  of(row: Comparison): number | boolean | undefined;
}

/** By their JSON keys, in the order in which they are shown. */
const TABLE = {
  kl: {
    shown: { label: 'KL', unit: 'nats', heading: 'KL', digits: 3 },
    of: ({ teacher }) => teacher?.predicted && divergence(teacher.policy, teacher.predicted),
  },
  top_move_agreement: {
    shown: { label: 'Top move agrees', heading: 'Top move', digits: 'share' },
    baseline: 'any move',
    // The teacher has no preference among moves that it gives the same probability, such as two mates.
    of: ({ teacher, hasNoAnswer }) =>
      teacher && !hasNoAnswer && teacher.policy[teacher.top] === Math.max(...teacher.policy),
  },
  best_move_agreement: {
    shown: { label: 'Top move is best_move', digits: 'share' },
    baseline: 'any move',
    of: ({ teacher, hasNoAnswer }) => teacher && !hasNoAnswer && teacher.top === 0,
  },
  top_move_loss: {
    shown: { label: "Top move's loss", unit: 'points of win chance', heading: 'Loss', digits: 2 },
    baseline: 'any move',
    of: ({ teacher }) => teacher?.topLoss,
  },
  blunder_rate: {
    shown: { label: 'Blunder rate', unit: `top moves that lose over ${BLUNDER_POINTS}`, digits: 'share' },
    baseline: 'any move',
    of: ({ teacher, hasNoAnswer }) => teacher && (hasNoAnswer || teacher.topLoss > BLUNDER_POINTS),
  },
  missed_mate_rate: {
    shown: { label: 'Missed mates', unit: 'or slower ones', digits: 'share' },
    baseline: 'any move',
    of({ teacher, hasNoAnswer }) {
      if (!teacher?.scores.some((score) => 'mate' in score && score.mate > 0)) return undefined;
      const orders = teacher.scores.map(scoreOrder);
      return hasNoAnswer || must(orders[teacher.top]) < Math.max(...orders);
    },
  },
  expected_loss: {
    shown: { label: 'Expected loss', unit: 'points of win chance', digits: 2 },
    of: ({ teacher, hasNoAnswer }) =>
      teacher?.predicted && (hasNoAnswer ? teacher.topLoss : weightedSum(teacher.predicted, teacher.losses)),
  },
  rank_correlation: {
    shown: { label: 'Rank correlation', digits: 3 },
    baseline: 0,
    of: ({ teacher, hasNoAnswer }) =>
      teacher?.predicted && (hasNoAnswer ? 0 : rankCorrelation(teacher.policy, teacher.predicted)),
  },
  value_error: {
    shown: { label: 'Value error', unit: 'on a scale from -1 to 1', digits: 3 },
    of({ teacher, score, value }) {
      if (!teacher) return undefined;
      const own = score ? qValue(score, teacher.cpScale) : value;
      return own === undefined ? undefined : Math.abs(own - qValue(must(teacher.scores[0]), teacher.cpScale));
    },
  },
  played_move_agreement: {
    shown: { label: 'Played move predicted', heading: 'Played move', digits: 'share' },
    baseline: 'any move',
    of: ({ played, top, hasNoAnswer }) => (played ? !hasNoAnswer && top === played : undefined),
  },
  played_move_log_likelihood: {
    shown: { label: 'Its log-likelihood', unit: 'nats', heading: 'Log-lik.', digits: 3 },
    of: (row) => (row.played && row.policy ? Math.log(probabilityOf(row, row.played)) : undefined),
  },
  solved: {
    shown: { label: 'Solved', heading: 'Solved', digits: 'share' },
    of: ({ solved }) => solved,
  },
  points: {
    shown: { label: 'Points', unit: 'of the most that can be had', heading: 'Points', digits: 'share' },
    of: ({ points, hasNoAnswer }) => points && (hasNoAnswer ? 0 : points),
  },
  legal_top_move: {
    shown: { label: 'Top move legal before masking', digits: 'share' },
    of: ({ isTopLegal }) => isTopLegal,
  },
  legal_probability: {
    shown: { label: 'Drawn move legal before masking', digits: 'share' },
    of: ({ legalProbability }) => legalProbability,
  },
  top_move_unsearched: {
    shown: { label: 'Top move unsearched', digits: 'share' },
    of: ({ isTopUnsearched }) => isTopUnsearched,
  },
} satisfies Record<string, Definition>;

export type Measure = keyof typeof TABLE;
export const MEASURES: Record<Measure, Definition> = TABLE;
export const MEASURE_NAMES = Object.keys(TABLE) as Measure[];

/** Of one row. */
export type Measures = { [Name in Measure]?: number };

/** `played` is a legal move. */
export function measure(
  prediction: Prediction,
  reference: Reference | undefined,
  played?: string,
  solution?: SolutionResult,
): Measures {
  const row = { ...prediction, ...solution, teacher: reference && teacherOf(reference, prediction), played };
  const measures: Measures = {};
  for (const name of MEASURE_NAMES) {
    const value = MEASURES[name].of(row);
    if (value !== undefined) measures[name] = Number(value);
  }
  return measures;
}

/** What a uniform policy with a value of 0 gets in the measures that `measured` has. */
export function measureBaseline(
  game: PlayedGame,
  reference: Reference | undefined,
  played: string | undefined,
  solution: SolutionResult,
  measured: Measures,
): Measures {
  const prediction = { ...uniformPrediction(game), value: 0 };
  const teacher = reference && teacherOf(reference, prediction);
  const row = { ...prediction, ...solution, teacher, played };
  const moves = reference?.moves.map((move) => move.move_uci) ?? [...game.legalMoves.keys()];
  const choices = moves.map((uci, top) => ({
    top: uci,
    played,
    teacher: teacher && { ...teacher, top, topLoss: must(teacher.losses[top]) },
  }));
  const measures: Measures = {};
  for (const name of MEASURE_NAMES.filter((one) => measured[one] !== undefined)) {
    const { baseline, of } = MEASURES[name];
    const sum = baseline === 'any move' && choices.reduce((total, choice) => total + Number(of(choice)), 0);
    const value = sum === false ? (baseline ?? of(row)) : sum / choices.length;
    if (value !== undefined) measures[name] = Number(value);
  }
  return measures;
}

export function hasFlatPolicy({ moves }: Reference): boolean {
  const entropy = moves.reduce((sum, { policy_probability: p }) => sum - (p && p * Math.log(p)), 0);
  return isFlat(entropy, moves.length);
}

function teacherOf({ moves, cpScale }: Reference, prediction: Prediction): TeacherView {
  const scores = moves.map(scoreOf);
  const losses = lossesOf(scores);
  const policy = moves.map((move) => move.policy_probability);
  const predicted = prediction.policy && moves.map((move) => probabilityOf(prediction, move.move_uci));
  const top = moves.findIndex((move) => move.move_uci === prediction.top);
  const topLoss = prediction.hasNoAnswer ? 100 * Math.max(...scores.map(winChance)) : must(losses[top]);
  return { moves, cpScale, scores, losses, policy, predicted, top, topLoss };
}

const probabilityOf = ({ policy, hasNoAnswer }: Prediction, uci: string): number =>
  hasNoAnswer ? MIN_PROBABILITY : must(policy?.get(uci));

/** KL divergence, clamped at 0 against rounding. */
function divergence(policy: readonly number[], predicted: readonly number[]): number {
  const sum = policy.reduce((sum, p, at) => sum + (p && p * Math.log(p / must(predicted[at]))), 0);
  return Math.max(0, sum);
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
