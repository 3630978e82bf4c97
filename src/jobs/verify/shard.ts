// The checks of `verify` that need only one shard.

import { join } from 'node:path';
import { rowFaults } from '../../dataset/check-row.js';
import { inspectShard, readBatches, refuseOtherColumns, rowsOf } from '../../dataset/reader.js';
import type { Row } from '../../dataset/row.js';
import { buildFinder } from '../../dataset/tally.js';
import { shardMetadata } from '../../dataset/write.js';
import { InputError } from '../../errors.js';
import { METADATA_KEY } from '../../io/parquet-write.js';
import { buildKey } from '../../recipe/build.js';
import { requestMaker } from '../../recipe/label.js';
import { fileFault } from '../../store/check-files.js';
import type { DatasetManifest, Shard } from '../../store/manifest.js';

/** What one shard shows by itself: faults of its file, or what was found in one batch of its rows. */
export interface ShardFinding {
  shard: Shard;
  length: number;
  /** The file is not the one that the manifest hashed. */
  isDamaged?: boolean;
  fileFaults: string[];
  checked: CheckedRow[];
  /** Only on request. */
  rows?: Row[] | undefined;
}

export interface CheckedRow {
  index: number;
  fen: string;
  game: string;
  faults: string[];
  /** The key of its build; undefined if its `engine_id` is not that build's. */
  build: string | undefined;
}

export function shardChecker(
  folder: string,
  manifest: DatasetManifest,
  keepRows: boolean,
  signal?: AbortSignal,
): (shard: Shard) => AsyncGenerator<ShardFinding> {
  const { recipe } = manifest;
  const findBuild = buildFinder(manifest);
  const requestOf = requestMaker(recipe, manifest.extra_columns);
  function checkRow(row: Row, split: string): CheckedRow {
    const faults = [...rowFaults(row, recipe, requestOf(row).played)];
    if (row.split !== split) faults.push("a row's split differs from its shard's");
    const build = findBuild(split, row.plan_index);
    const key = build && build.engine_id === row.engine_id ? buildKey(build) : undefined;
    return { index: row.plan_index, fen: String(row.fen), game: String(row.source_game_id), faults, build: key };
  }
  return async function* (shard) {
    const ofFile = (fault: string): ShardFinding => ({ shard, length: 0, fileFaults: [fault], checked: [] });
    const damage = await fileFault(folder, shard, signal);
    if (damage) return yield { ...ofFile(`${shard.file} ${damage}`), isDamaged: true };
    if (!shard.file.startsWith(`data/${shard.split}-`)) yield ofFile('a shard is named for another split');
    try {
      const file = await inspectShard(join(folder, shard.file));
      if (file.rows !== shard.rows) yield ofFile("a shard's row count differs from the manifest");
      if (file.metadata.get(METADATA_KEY) !== JSON.stringify(shardMetadata(recipe))) {
        yield ofFile("a shard's recipe differs from the manifest");
      }
      refuseOtherColumns(file);
      for await (const batch of readBatches(file)) {
        const rows = rowsOf(batch);
        const checked = rows.map((row) => checkRow(row, shard.split));
        yield { shard, length: batch.length, fileFaults: [], checked, rows: keepRows ? rows : undefined };
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      yield ofFile(error.message);
    }
  };
}
