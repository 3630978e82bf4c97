import { openShard, readBatches, rowsOf } from '../dataset/reader.js';
import { type DatasetRow, withNamedExtras } from '../dataset/row.js';
import { InputError, must } from '../errors.js';
import { rangeOf } from '../store/manifest.js';
import { readDatasetManifest } from '../store/open.js';

/** The stored row with this `plan_index`, with its extra columns by name. */
export async function findRow(folder: string, planIndex: number): Promise<DatasetRow> {
  const manifest = await readDatasetManifest(folder);
  for (const shard of manifest.shards.filter(
    ({ first_row, end_row }) => first_row <= planIndex && planIndex < end_row,
  )) {
    const file = await openShard(folder, shard);
    for await (const { firstRow, columns } of readBatches(file, { columns: ['plan_index'] })) {
      const at = must(columns.get('plan_index')).indexOf(planIndex);
      if (at < 0) continue;
      for await (const batch of readBatches(file, { firstRow: firstRow + at })) {
        return withNamedExtras(must(rowsOf(batch)[0]), manifest.extra_columns);
      }
    }
  }
  const note = manifest.rejected_rows ? ', but for those in rejected.jsonl' : '';
  throw new InputError(
    `${folder} has no row ${planIndex}. --row takes a plan_index, from ${rangeOf(manifest).first} to ${rangeOf(manifest).end - 1}${note}.`,
  );
}
