// A thread of `retarget` for another tool's data: replaces the policy's vector, and copies the others.

import type { MoveColumns } from '../../dataset/moves.js';
import { type Batch, cellsIn } from '../../dataset/reader.js';
import { serveScan } from '../../dataset/scan-thread.js';
import { checkedMoves } from '../../dataset/scored-batch.js';
import { must } from '../../errors.js';
import type { Cell, Column } from '../../io/columns.js';
import type { Written } from '../../io/durable.js';
import { encodeVectors, type VectorBatch, vectorBatch } from '../../io/parquet-write.js';
import { fieldOf, type Vector } from '../../io/vector.js';
import { vectorOf } from '../../io/vector-build.js';
import { type PolicySettings, policyOf, qValue } from '../../recipe/policy.js';
import { type LockedFolder, writeLocked } from '../../store/folder.js';

export interface ForeignScan {
  settings: { before: PolicySettings; policy: PolicySettings; locked: LockedFolder };
  shard: undefined;
  finding: VectorBatch;
  target: { path: string; columns: Column[] };
  written: Written;
}

function withPolicy(moves: MoveColumns, policy: PolicySettings): Vector {
  const { lists } = moves;
  const items = must(lists.children?.[0]);
  const probabilities = new Array<Cell>(items.length).fill(null);
  for (let row = 0; row < lists.length; row++) {
    for (const [at, probability] of policyOf(moves.scored(row), policy).entries())
      probabilities[moves.start(row) + at] = probability;
  }
  const old = must(fieldOf(items, 'policy_probability'));
  const children = items.children?.map((field) => (field === old ? vectorOf(old.type, probabilities) : field));
  return { ...lists, children: [{ ...items, children }] };
}

function rootValues(batch: Batch, moves: MoveColumns, cpScale: number): Cell[] {
  return cellsIn(batch, 'root_value').map((value, row) => {
    const best = moves.scored(row)[moves.firstRanked(row) - moves.start(row)];
    return best ? qValue(best.score, cpScale) : value;
  });
}

serveScan<ForeignScan>(({ before, policy, locked }) => ({
  work(batch) {
    const moves = checkedMoves(batch);
    const columns = new Map(batch.columns).set('teacher_moves', withPolicy(moves, policy));
    // Another tool's root_value may mean something else, so it changes only when the scale of q does.
    const values = policy.cp_scale === before.cp_scale ? undefined : columns.get('root_value');
    if (values) columns.set('root_value', vectorOf(values.type, rootValues(batch, moves, policy.cp_scale)));
    return vectorBatch([...columns.values()]);
  },
  write: ({ path, columns }, batches) =>
    writeLocked(locked, path, encodeVectors({ columns, metadata: { policy } }, batches)),
}));
