import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shardDigest } from '../../src/dataset/card/sections.js';
import { shardMetadata } from '../../src/dataset/write.js';
import { writeDurably } from '../../src/io/durable.js';
import { inspectParquet } from '../../src/io/table/parquet-read.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { copyOf, manifestOf, tableOf } from './index.js';

/** A copy with the rows of its first shard changed, and every hash that would give the change away. */
export async function forge(original, edit, rowGroupRows) {
  const folder = copyOf(original);
  const manifest = manifestOf(folder);
  const path = join(folder, manifest.shards[0].file);
  const [{ columns }, rows] = [await inspectParquet(path), await tableOf(path)];
  edit(rows);
  const cell = (row, column) => row[columns[column].name];
  const layout = { columns, cell, metadata: shardMetadata(manifest.recipe), rowGroupRows };
  Object.assign(manifest.shards[0], await writeDurably(path, encodeParquet(layout, [rows])));
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'README.md'), shardDigest(manifest.shards));
  return folder;
}
