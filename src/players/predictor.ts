// What models, engines, the teacher and files of predictions have in common: each says what it would play.

import type { PlayedGame } from '../chess/played-game.js';
import type { Score, Wdl } from '../chess/score.js';
import { must } from '../errors.js';
import { drawIndex } from '../random.js';
import { softmax } from '../recipe/policy.js';

export interface Prediction {
  /** The legal move that it likes best. */
  top: string;
  /** Of every legal move. An engine has none. */
  policy?: ReadonlyMap<string, number> | undefined;
  /** For the side to move, from -1 to 1. */
  value?: number | undefined;
  wdl?: Wdl | undefined;
  /** Of the position and of each move, on the scale of `utilityOf`. */
  utility?: number | undefined;
  utilities?: ReadonlyMap<string, number> | undefined;
  /** In place of `value`, from a search. */
  score?: Score | undefined;
  /** From the teacher, or from a model's search. */
  moveScores?: ReadonlyMap<string, Score> | undefined;
  search?: { evaluations: number; line: string[] } | undefined;
  /** It gave no legal move any weight. `top` and `policy` are then stand-ins, for a player that must move. */
  hasNoAnswer?: boolean | undefined;
  /** Whether its first choice was legal before the mask. */
  isTopLegal?: boolean | undefined;
  /** What its policy gave to the legal moves before the mask. */
  legalProbability?: number | undefined;
  /** Only for a label. */
  isTopUnsearched?: boolean | undefined;
}

export interface Query {
  /** It has a legal move. */
  game: PlayedGame;
  /** The `plan_index` of the row that has this position. */
  row?: number | undefined;
  /** The mover's. */
  rating?: number | undefined;
  /** For a model's search: the moves to look at, another budget than its own, and when to end early. */
  limits?: { moves?: string[] | undefined; evaluations?: number | undefined; isOver?(): boolean } | undefined;
}

export interface Predictor {
  /** What it makes of the moves that led to a position. Where they are needed, they start from the standard position. */
  readonly history: 'unused' | 'used' | 'needed';
  /** The most tokens that it reads, `<bos>` included, if it reads moves. */
  readonly contextLength?: number | undefined;
  /** Whether its answer depends on a query's rating. */
  readonly readsRating?: boolean;
  /** Whether its predictions have a `value`. */
  readonly hasValue?: boolean;
  /** How many calls it can work on at once. */
  readonly concurrency: number;
  /** How many positions a call should have. By default one. */
  readonly batchSize?: number;
  /** All that its answers depend on, so that they can be saved for a rerun. Stored predictions need none. */
  readonly identity?: unknown;
  /** Undefined for a position that it cannot be asked about. */
  predict(queries: readonly Query[]): Promise<(Prediction | undefined)[]>;
  close(): Promise<void>;
}

/** Some models mask by multiplying, which leaves exactly 0 for each illegal move. No network gives that by chance. */
function isMultipliedByMask(logits: ArrayLike<number>, legal: readonly number[]): boolean {
  const illegal = logits.length - legal.length;
  let zeros = 0;
  for (let place = 0; place < logits.length; place++) if (logits[place] === 0) zeros++;
  return illegal > 1 && zeros === illegal && legal.every((logit) => logit !== 0 && logit > -Infinity);
}

/**
 * The legality mask: a softmax over the legal moves alone. `places` says where each one's logit is, or is -1.
 * If none of them has any weight, they are all alike. Of equal logits, the earliest is the top one.
 */
export function applyMask(logits: ArrayLike<number>, game: PlayedGame, places: readonly number[]): Prediction {
  const moves = [...game.legalMoves.keys()];
  const legal = places.map((place) => logits[place] ?? -Infinity);
  const most = Math.max(...legal);
  const top = places.indexOf(Math.min(...places.filter((_, at) => legal[at] === most)));
  const probabilities = softmax(most === -Infinity ? legal.map(() => 0) : legal, 1);
  return {
    top: must(moves[top]),
    policy: new Map(moves.map((uci, at) => [uci, must(probabilities[at])])),
    hasNoAnswer: most === -Infinity,
  };
}

/** As `applyMask`, for logits that are meant to tell legal moves from illegal ones. */
export function maskWithLegality(logits: ArrayLike<number>, game: PlayedGame, places: readonly number[]): Prediction {
  const legal = places.map((place) => logits[place] ?? -Infinity);
  const most = Math.max(...legal);
  const all = isMultipliedByMask(logits, legal) ? legal : logits;
  let highest = -Infinity;
  for (let place = 0; place < all.length; place++) highest = Math.max(highest, all[place] as number);
  const weightOf = (some: ArrayLike<number>): number => {
    let sum = 0;
    for (let place = 0; place < some.length; place++) sum += Math.exp((some[place] as number) - highest);
    return sum;
  };
  const legalProbability = most > -Infinity ? weightOf(legal) / weightOf(all) : 0;
  return {
    ...applyMask(logits, game, places),
    isTopLegal: most > -Infinity && most === highest,
    legalProbability,
    hasNoAnswer: !legalProbability && legal.every((logit) => logit === most),
  };
}

export function uniformPrediction({ legalMoves }: PlayedGame): Prediction {
  const moves = [...legalMoves.keys()];
  return { top: must(moves[0]), policy: new Map(moves.map((uci) => [uci, 1 / moves.length])) };
}

/** The moves of a policy, the likeliest first. */
export function rankedMoves({ top, policy }: Prediction): [uci: string, probability: number][] {
  return [...(policy ?? [[top, 1]])].sort((a, b) => Number(b[0] === top) - Number(a[0] === top) || b[1] - a[1]);
}

/** Draws one of `rankedMoves` by its probability to the power of 1 / temperature. At 0 it is the first. */
export function drawMove(ranked: readonly [string, number][], temperature: number, random: () => number): string {
  if (!temperature) return must(ranked[0])[0];
  const logits = ranked.map(([, probability]) => Math.log(probability));
  return must(ranked[drawIndex(softmax(logits, temperature), random())])[0];
}

/** Rows under way for each thread or engine, so that it has the next at hand. */
export const ROWS_AHEAD = 64;
