import { readShard, soundShardPath } from '../dataset/reader.js';
import { type DatasetRow, withNamedExtras } from '../dataset/row.js';
import { InputError, must } from '../errors.js';
import { readParquet } from '../io/parquet-read.js';
import { rangeOf, readManifest } from '../store/manifest.js';

/** The stored row with this `plan_index`, with its extra columns by name. */
export async function findRow(folder: string, planIndex: number): Promise<DatasetRow> {
  const manifest = await readManifest(folder);
  for (const shard of manifest.shards.filter(
    ({ first_row, end_row }) => first_row <= planIndex && planIndex < end_row,
  )) {
    const path = await soundShardPath(folder, shard);
    let before = 0;
    for await (const [indices] of readParquet(path, { columns: ['plan_index'] })) {
      const at = must(indices).indexOf(planIndex);
      for await (const [row] of at < 0 ? [] : readShard(path, before + at)) {
        return withNamedExtras(must(row), manifest.extra_columns);
      }
      before += must(indices).length;
    }
  }
  const note = manifest.rejected_rows ? ', but for those in rejected.jsonl' : '';
  throw new InputError(
    `${folder} has no row ${planIndex}. --row takes a plan_index, from ${rangeOf(manifest).first} to ${rangeOf(manifest).end - 1}${note}.`,
  );
}
