// The checks of `verify` on a shard's file, before its rows are read.

import { join } from 'node:path';
import { inspectShard, refuseOtherColumns, type ShardFile } from '../dataset/reader.js';
import { shardMetadata } from '../dataset/write.js';
import { InputError } from '../errors.js';
import { METADATA_KEY } from '../io/parquet-write.js';
import type { Recipe } from '../recipe/recipe.js';
import { fileFault } from '../store/check-files.js';
import type { Shard } from '../store/manifest.js';

export interface FileResult {
  /** The file is not the one that the manifest hashed. */
  isDamaged?: boolean;
  faults: string[];
  /** Absent if its rows cannot be read. */
  file?: ShardFile;
}

export async function checkShardFile(
  folder: string,
  shard: Shard,
  recipe: Recipe,
  signal: AbortSignal,
): Promise<FileResult> {
  const damage = await fileFault(folder, shard, signal);
  if (damage) return { isDamaged: true, faults: [`${shard.file} ${damage}`] };
  const faults = shard.file.startsWith(`data/${shard.split}-`) ? [] : ['a shard is named for another split'];
  try {
    const file = await inspectShard(join(folder, shard.file));
    if (file.rows !== shard.rows) faults.push("a shard's row count differs from the manifest");
    if (file.metadata.get(METADATA_KEY) !== JSON.stringify(shardMetadata(recipe)))
      faults.push("a shard's recipe differs from the manifest");
    refuseOtherColumns(file);
    return { faults, file };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { faults: [...faults, error.message] };
  }
}
