// A thread of `merge` and `retarget`: copies the columns of datasets into new shards.

import { must } from '../errors.js';
import type { LockedFolder } from '../store/write.js';
import { type BuildSource, buildReader } from './engine-builds.js';
import { type PolicyChange, reranked, withNewPolicy } from './move-columns.js';
import { serveScan } from './scan-thread.js';
import { checkedMoves } from './scored-folder.js';
import { type PendingShard, type ShardBatch, type ShardLayout, shardBatch, writeShard } from './write.js';

export interface RewriteScan {
  settings: { sources: BuildSource[]; layout: ShardLayout; locked: LockedFolder; change: PolicyChange | undefined };
  /** The place of its dataset in `sources`. */
  shard: number;
  result: ShardBatch;
  /** Its path. */
  target: string;
  written: PendingShard;
}

serveScan<RewriteScan>(({ sources, layout, locked, change }) => {
  const buildReaders = sources.map(buildReader);
  return {
    work(batch, source) {
      const builds = must(buildReaders[source])(batch.columns);
      const columns = change ? withNewPolicy(batch, reranked(checkedMoves(batch), change), change) : batch.columns;
      return shardBatch(columns, builds);
    },
    write: (path, batches) => writeShard(locked, path, layout, batches),
  };
});
