// What is asked of a labeller for one position, and what comes back.

import * as z from 'zod';
import { UCI_MOVE, type ZeroWeightReason } from '../chess/moves.js';
import type { Bound, Score, Wdl } from '../chess/score.js';
import type { Recipe } from './recipe.js';

export interface ScoredMove {
  uci: string;
  score: Score;
}

export interface SearchedMove extends ScoredMove {
  nodes: number;
  depth: number;
  seldepth: number;
  bound: Bound | null;
}

/** All that the engine and the rules say about a position. The policy follows from it without an engine. */
export interface Label {
  /** In rank order. */
  searched: SearchedMove[];
  unsearched: ScoredMove[];
  pv: string[];
  wdl: Wdl | null;
  zeroWeight: ZeroWeightReason | null;
}

/** What a label depends on, apart from the recipe and the engine. The cache, the pool and the queue pass it on whole. */
export const requestSchema = z.strictObject({
  fen: z.string().max(100),
  /** A move that must get a real search. */
  played: z.string().regex(UCI_MOVE).optional(),
});

export type LabelRequest = z.infer<typeof requestSchema>;

/** Gives the request for a row of a plan or of a dataset. */
export type RequestMaker = (row: { fen: string; extras: readonly unknown[] }) => LabelRequest;

export function requestMaker(recipe: Recipe, extraColumns: readonly { name: string }[]): RequestMaker {
  const place = recipe.search_played ? extraColumns.findIndex(({ name }) => name === 'played_move') : -1;
  return ({ fen, extras }) => {
    const played = place < 0 ? null : extras[place];
    return typeof played === 'string' ? { fen, played } : { fen };
  };
}
