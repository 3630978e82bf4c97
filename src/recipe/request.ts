import * as z from 'zod';
import { UCI_MOVE } from '../chess/moves.js';
import type { Recipe } from './recipe.js';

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
