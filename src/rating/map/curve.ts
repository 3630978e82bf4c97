// The evidence for a rating: at each rating, the sum of the log-probabilities of a player's own moves.
// Stored maps were fitted with these numbers, so none may change.

import type { PlayedGame } from '../../chess/played-game.js';
import { withoutClocks } from '../../chess/position.js';
import { clamp, weightedSum } from '../../numbers.js';
import type { HumanPolicy } from '../../players/human/policy.js';
import { hashNumber } from '../../random.js';

const STEP = 50;
/** Wider than people's ratings, since an estimate near an end of the grid is biased inward. */
export const GRID = Array.from({ length: 61 }, (_, at) => 100 + STEP * at);
/** The most nats that one move counts against any rating. A slip of the mouse is not worth more. */
const MOST_NATS = 6;
/** The curve is divided by this, so that a few moves cannot carry an estimate far. That lowers the error. */
const FLATTENING = 4;
/** An engine does not play like a still stronger person, so over these ratings the model gives way to one of engines. */
const TO_ENGINE = { from: 2400, to: 2700 };

/** A number for each rating of `GRID`. */
export type Curve = Float64Array;

/** The sum of the curves of so many moves. */
export interface Evidence {
  moves: number;
  curve: Curve;
}

export const noEvidence = (): Evidence => ({ moves: 0, curve: new Float64Array(GRID.length) });

/** A move in a position. A player who makes it again shows nothing new, so each counts once. */
export const choiceOf = ({ position }: PlayedGame, uci: string): number =>
  hashNumber(`${withoutClocks(position.fen)} ${uci}`);

export function addEvidence(sum: Evidence, curve: ArrayLike<number>, moves = 1): void {
  const total = sum.curve;
  for (let at = 0; at < total.length; at++) total[at] = (total[at] as number) + (curve[at] as number);
  sum.moves += moves;
}

export function curveOfMove(policy: HumanPolicy, uci: string): Curve {
  const ofEngine = Math.log(policy.engineProbabilityOf(uci));
  const logs = GRID.map((rating) => {
    const share = clamp((rating - TO_ENGINE.from) / (TO_ENGINE.to - TO_ENGINE.from), 0, 1);
    return (1 - share) * Math.log(policy.probabilityOf(uci, rating)) + share * ofEngine;
  });
  const most = Math.max(...logs);
  return Float64Array.from(logs, (log) => Math.max(-MOST_NATS, log - most));
}

/** The mean rating under the flattened curve. It is pulled toward the middle, the more so the fewer the moves. */
export function rawEstimate(curve: Curve): number {
  const most = Math.max(...curve);
  const weights = GRID.map((_, at) => Math.exp(((curve[at] as number) - most) / FLATTENING));
  return weightedSum(weights, GRID) / weights.reduce((sum, weight) => sum + weight);
}
