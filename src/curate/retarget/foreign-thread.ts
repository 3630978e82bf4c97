// A thread of `retarget` for another tool's data: replaces the policy's vector, and copies the others.

import { columnsWithNewPolicy, type PolicyChange, withNewPolicy } from '../../dataset/move-columns.js';
import { serveScan } from '../../dataset/scan-thread.js';
import { checkedMoves } from '../../dataset/scored-folder.js';
import type { Written } from '../../io/durable.js';
import type { Column } from '../../io/table/columns.js';
import { encodeVectors, type VectorBatch, vectorBatch } from '../../io/table/parquet-write.js';
import { type LockedFolder, writeLocked } from '../../store/write.js';

export interface ForeignScan {
  settings: PolicyChange & { locked: LockedFolder };
  shard: undefined;
  result: VectorBatch;
  target: { path: string; columns: Column[] };
  written: Written;
}

serveScan<ForeignScan>(({ before, policy, locked }) => ({
  work: (batch) => vectorBatch([...withNewPolicy(batch, checkedMoves(batch), { before, policy }).values()]),
  write({ path, columns }, batches) {
    const layout = { columns: columnsWithNewPolicy(columns, { before, policy }), metadata: { policy } };
    return writeLocked(locked, path, encodeVectors(layout, batches));
  },
}));
