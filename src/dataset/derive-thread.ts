// A thread of `merge` and `retarget`: copies the columns of datasets into new shards.

import { must } from '../errors.js';
import type { LockedFolder } from '../store/folder.js';
import { type BuildSource, buildReader } from './builds.js';
import { labelFields, labelOf } from './row.js';
import { labelVectors, rowReader } from './row-vectors.js';
import { serveScan } from './scan-thread.js';
import { type PendingShard, type ShardBatch, type ShardLayout, shardBatch, writeShard } from './write.js';

export interface DeriveScan {
  settings: { sources: BuildSource[]; layout: ShardLayout; locked: LockedFolder; hasNewPolicy: boolean };
  /** The place of its dataset in `sources`. */
  shard: number;
  finding: ShardBatch;
  /** Its path. */
  target: string;
  written: PendingShard;
}

serveScan<DeriveScan>(({ sources, layout, locked, hasNewPolicy }) => {
  const buildReaders = sources.map(buildReader);
  return {
    work({ columns, length }, source) {
      const builds = must(buildReaders[source])(columns);
      if (!hasNewPolicy) return shardBatch(columns, builds);
      const rowAt = rowReader(columns);
      const labels = Array.from({ length }, (_, at) => labelFields(labelOf(rowAt(at)), layout.recipe));
      return shardBatch(new Map([...columns, ...labelVectors(labels)]), builds);
    },
    write: (path, batches) => writeShard(locked, path, layout, batches),
  };
});
