// A thread of `retarget` for another tool's data: replaces the policy's vector, and copies the others.

import { rootValues, withPolicy } from '../../dataset/new-policy.js';
import { serveScan } from '../../dataset/scan-thread.js';
import { checkedMoves } from '../../dataset/scored-batch.js';
import type { Column } from '../../io/columns.js';
import type { Written } from '../../io/durable.js';
import { encodeVectors, type VectorBatch, vectorBatch } from '../../io/parquet-write.js';
import type { PolicySettings } from '../../recipe/policy.js';
import { type LockedFolder, writeLocked } from '../../store/folder.js';

export interface ForeignScan {
  settings: { before: PolicySettings; policy: PolicySettings; locked: LockedFolder };
  shard: undefined;
  finding: VectorBatch;
  target: { path: string; columns: Column[] };
  written: Written;
}

serveScan<ForeignScan>(({ before, policy, locked }) => ({
  work(batch) {
    const moves = checkedMoves(batch);
    const columns = new Map(batch.columns).set('teacher_moves', withPolicy(moves, policy));
    // Another tool's root_value may mean something else, so it changes only when the scale of q does.
    if (policy.cp_scale !== before.cp_scale && columns.has('root_value'))
      columns.set('root_value', rootValues(batch, moves, policy.cp_scale));
    return vectorBatch([...columns.values()]);
  },
  write: ({ path, columns }, batches) =>
    writeLocked(locked, path, encodeVectors({ columns, metadata: { policy } }, batches)),
}));
