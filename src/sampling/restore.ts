// `plan --keep` with nothing to draw: gives a dataset's plan back, so that labelling it makes the same shards.

import type { JobContext } from '../context.js';
import { type Cell, STRING } from '../io/columns.js';
import type { Splitting } from '../splits/deal.js';
import type { Holdout } from '../splits/holdout.js';
import type { PlanOptions } from './options.js';
import type { StoredRows } from './stored-rows.js';
import { type Tallies, writePlan } from './write.js';

const KEY_COLUMNS = ['fen', 'split', 'source_game_id'].map((name) => ({ name, type: STRING }));
const BLANKS_AT_ONCE = 4096;

/** A rejected row becomes a blank one, so that every other row keeps its `plan_index`. */
async function* rowsWithBlanks({ range, rows }: StoredRows, splitting: Splitting): AsyncGenerator<Cell[][]> {
  let next = range.first;
  let batch: Cell[][] = [];
  function* fillUpTo(end: number): Generator<Cell[][]> {
    for (; next < end; next++) if (batch.push([]) >= BLANKS_AT_ONCE) yield batch.splice(0);
  }
  for await (const valid of rows(splitting)) {
    for (const { index, fen, split, game, extras } of valid) {
      if (index > next) yield* fillUpTo(index);
      batch.push([fen, split, game, ...extras]);
      next++;
    }
    yield batch;
    batch = [];
  }
  yield* fillUpTo(range.end);
  yield batch;
}

export function restorePlan(
  old: StoredRows,
  { rule, holdout }: { rule: Splitting; holdout: Holdout },
  { output, picking }: PlanOptions,
  context: JobContext,
): Promise<Tallies> {
  const { range, sampling, extraColumns } = old;
  const layout = {
    columns: [...KEY_COLUMNS, ...extraColumns],
    chess960: picking.filters.chess960 === true,
    sampling,
    holdout,
  };
  return writePlan(output, layout, { batches: rowsWithBlanks(old, rule), total: range.end - range.first }, context);
}
