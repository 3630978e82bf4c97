// Looks up one stored row, by its number or by its position.

import { parsePosition, withoutClocks } from '../chess/position.js';
import { type JobContext, withProgress } from '../context.js';
import { cellsIn, openShard, readBatches, readChosenRows } from '../dataset/read.js';
import { type DatasetRow, withNamedExtras } from '../dataset/row.js';
import { InputError } from '../errors.js';
import { rangeOf } from '../store/manifest.js';
import { readDatasetManifest } from '../store/open.js';
import { quote } from '../text.js';

/** The stored row with this `plan_index`, with its extra columns by name. */
export async function findRow(folder: string, planIndex: number): Promise<DatasetRow> {
  const manifest = await readDatasetManifest(folder);
  for (const shard of manifest.shards) {
    if (planIndex < shard.first_row || planIndex >= shard.end_row) continue;
    const file = await openShard(folder, shard);
    for await (const batch of readBatches(file.path, { columns: ['plan_index'] })) {
      const at = cellsIn(batch, 'plan_index').indexOf(planIndex);
      if (at < 0) continue;
      for await (const row of readChosenRows(file, new Set([batch.firstRow + at])))
        return withNamedExtras(row, manifest.extra_columns);
    }
  }
  const note = manifest.rejected_rows ? ', but for those in rejected.jsonl' : '';
  const { first, end } = rangeOf(manifest);
  throw new InputError(
    `${folder} has no row ${planIndex}. --row takes a plan_index, from ${first} to ${end - 1}${note}.`,
  );
}

/** The first row with this position, preferring one with the same clocks, and how many rows have the position. */
export async function findPosition(
  folder: string,
  text: string,
  context: JobContext,
): Promise<{ planIndex: number; rows: number }> {
  const manifest = await readDatasetManifest(folder);
  const position = parsePosition(text, manifest.recipe.chess960);
  if (!position.ok) throw new InputError(`${quote(text)} is not a legal position: ${position.reason}.`);
  const { fen } = position.value;
  const start = `${withoutClocks(fen)} `;
  let [first, firstExact, rows] = [Infinity, Infinity, 0];
  await withProgress(context, { title: 'Looking', unit: 'rows', total: manifest.rows }, async (progress) => {
    for (const shard of manifest.shards) {
      const { path } = await openShard(folder, shard);
      for await (const batch of progress.track(readBatches(path, { columns: ['plan_index', 'fen'] }))) {
        const indices = cellsIn(batch, 'plan_index');
        for (const [at, stored] of cellsIn(batch, 'fen').entries()) {
          if (!String(stored).startsWith(start)) continue;
          rows++;
          first = Math.min(first, Number(indices[at]));
          if (stored === fen) firstExact = Math.min(firstExact, Number(indices[at]));
        }
      }
    }
  });
  if (!rows) throw new InputError(`no row of ${folder} has ${fen}. To label it now, leave the folder out.`);
  return { planIndex: firstExact < Infinity ? firstExact : first, rows };
}
