// The evidence for a rating: at each rating, the sum of the log-probabilities of a player's own moves.
// Stored maps were fitted with these numbers, so none may change.

import { clamp, interpolate, weightedSum } from '../numbers.js';
import type { Outlook } from '../players/human/outlook.js';

const STEP = 50;
/** It reaches well beyond people's ratings, since a mean is pulled away from the ends. */
export const GRID = Array.from({ length: 61 }, (_, at) => 100 + STEP * at);
/** The most nats that one move counts against any rating. A slip of the mouse is not worth more. */
const MOST_NATS = 6;
/** With the curve so flattened, a few moves that tell little cannot carry an estimate far. That lowers the error. */
const FLATTENING = 4;

/** An engine does not play like a still stronger person, so over these ratings the model gives way to one of engines. */
const TO_ENGINE = { from: 2400, to: 2700 };

/** A number for each rating of `GRID`. */
export type Curve = Float64Array;

export const flatCurve = (): Curve => new Float64Array(GRID.length);

export function curveOfMove(outlook: Outlook, uci: string): Curve {
  const ofEngine = Math.log(outlook.engineProbabilityOf(uci));
  const logs = GRID.map((rating) => {
    const share = clamp((rating - TO_ENGINE.from) / (TO_ENGINE.to - TO_ENGINE.from), 0, 1);
    return (1 - share) * Math.log(outlook.probabilityOf(uci, rating)) + share * ofEngine;
  });
  const most = Math.max(...logs);
  return Float64Array.from(logs, (log) => Math.max(-MOST_NATS, log - most));
}

export function addCurve(sum: Curve, curve: ArrayLike<number>): void {
  for (let at = 0; at < sum.length; at++) sum[at] = (sum[at] as number) + (curve[at] as number);
}

export const curveAt = (curve: Curve, raw: number): number => interpolate(GRID, [...curve], raw);

/** The mean rating under the flattened curve. It is pulled toward the middle, the more so the fewer the moves. */
export function rawEstimate(curve: Curve): number {
  const most = Math.max(...curve);
  const weights = GRID.map((_, at) => Math.exp(((curve[at] as number) - most) / FLATTENING));
  return weightedSum(weights, GRID) / weights.reduce((sum, weight) => sum + weight);
}
