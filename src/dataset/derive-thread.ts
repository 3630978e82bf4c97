// A thread of `merge` and `retarget`: copies the columns of datasets into new shards.

import { must } from '../errors.js';
import type { LockedFolder } from '../store/folder.js';
import { type BuildSource, buildReader } from './builds.js';
import { reranked, rootValues, withPolicy } from './new-policy.js';
import { serveScan } from './scan-thread.js';
import { checkedMoves } from './scored-batch.js';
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
    work(batch, source) {
      const { columns } = batch;
      const builds = must(buildReaders[source])(columns);
      if (hasNewPolicy) {
        const { recipe } = layout;
        const moves = reranked(checkedMoves(batch), recipe.cp_scale);
        columns.set('teacher_moves', withPolicy(moves, recipe));
        columns.set('root_value', rootValues(batch, moves, recipe.cp_scale));
      }
      return shardBatch(columns, builds);
    },
    write: (path, batches) => writeShard(locked, path, layout, batches),
  };
});
