import type { Cell } from '../io/columns.js';
import type { LabelRequest } from '../recipe/label.js';
import type { Recipe } from '../recipe/recipe.js';

/** A row of a plan or of a dataset, as what its label depends on. */
export type RequestMaker = (row: { fen: string; extras: Cell[] }) => LabelRequest;

export function requestMaker(recipe: Recipe, extraColumns: readonly { name: string }[]): RequestMaker {
  const place = recipe.search_played ? extraColumns.findIndex(({ name }) => name === 'played_move') : -1;
  return ({ fen, extras }) => {
    const played = place < 0 ? null : extras[place];
    return typeof played === 'string' ? { fen, played } : { fen };
  };
}
