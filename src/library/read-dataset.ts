import { type DatasetRow, withNamedExtras } from '../dataset/row.js';
import { InputError } from '../errors.js';
import { readDatasetManifest } from '../store/open.js';
import { quote } from '../text.js';

export interface ReadOptions {
  /** Default: every split, one after the other. */
  split?: string | undefined;
}

/** Streams the rows of a complete dataset. Each shard's hash is checked before its first row. */
export async function* readDataset(folder: string, { split }: ReadOptions = {}): AsyncGenerator<DatasetRow> {
  const manifest = await readDatasetManifest(folder);
  if (split !== undefined && !Object.hasOwn(manifest.splits, split)) {
    throw new InputError(
      `${folder} has no split ${quote(split)}. Choose among ${Object.keys(manifest.splits).join(', ')}.`,
    );
  }
  // Arrow is slow to load, and the rest of the library has no need of it.
  const { readRows } = await import('../dataset/read.js');
  for await (const batch of readRows(folder, manifest, (shard) => split === undefined || shard.split === split))
    for (const row of batch) yield withNamedExtras(row, manifest.extra_columns);
}
