// Reads the rows of a batch, for the thread of any format of `export`.

import { rowFaults } from '../dataset/check-row.js';
import type { Batch } from '../dataset/read.js';
import { type DatasetRow, withNamedExtras } from '../dataset/row.js';
import { RowReader } from '../dataset/row-vectors.js';
import { ROW_COLUMNS } from '../dataset/schema.js';
import { fail, InputError, type Result } from '../errors.js';
import type { Recipe } from '../recipe/recipe.js';
/** Checks each row before `convert` gets it, since a wrong row is much harder to find in a trainer's format. */
export function convertRows<T>(batch: Batch, recipe: Recipe, convert: (row: DatasetRow) => Result<T>): T[] {
  const reader = new RowReader(batch.columns);
  const extraColumns = [...batch.columns.keys()].slice(ROW_COLUMNS.length).map((name) => ({ name }));
  return Array.from({ length: batch.length }, (_, at) => {
    const row = reader.row(at);
    const [fault] = rowFaults(row, recipe);
    const result = fault ? fail(`${fault}. Run \`gen-policy verify\``) : convert(withNamedExtras(row, extraColumns));
    if (!result.ok) throw new InputError(`${batch.path}, row ${row.plan_index}: ${result.reason}.`);
    return result.value;
  });
}
