// Two small folders for the commands that read labels.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeDurably } from '../../src/io/durable.js';
import { BOOL, FLOAT32, INT32, listOf, STRING, structOf } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { label, newFile, newPath, positions, QUICK, shared } from './index.js';

export const HOSTILE = '</script><img src=x onerror="document.title=1">';
export const MATE = '6k1/5ppp/8/8/8/8/8/R3K3 w Q - 0 1';
export const plan = newFile(
  'plan.jsonl',
  [MATE, ...positions(20), 'bad'].map((fen, n) =>
    JSON.stringify({ fen, source_game_id: n ? `g${n >> 1}` : HOSTILE, phase: n % 2 ? 'odd' : 'even' }),
  ),
);
export const FLAGS = [...QUICK, '--skip-invalid', '--splits', '2,1,0', '--shard-rows', 8];

export const ownFolder = shared(() => label(plan, FLAGS));

/** As another tool might write it: few fields, no manifest, and the splits in the files' names. */
export const foreignFolder = shared(async () => {
  const foreign = newPath();
  mkdirSync(foreign);
  const move = structOf({
    move_uci: STRING,
    score_cp: INT32,
    mate_distance: INT32,
    searched: BOOL,
    policy_probability: FLOAT32,
  });
  const moves = (...list) =>
    list.map(([move_uci, score_cp, mate_distance, searched, policy_probability]) => ({
      move_uci,
      score_cp,
      mate_distance,
      searched,
      policy_probability,
    }));
  const rows = [
    [MATE, moves(['a1a8', null, 1, true, 0.5], ['a1a2', 900, null, true, 0.5]), 'kept'],
    [MATE.replace('0 1', '5 9'), moves(['a1a2', 10, null, true, 0.25], ['a1a3', 500, null, false, 0.75]), 'too'],
  ];
  const layout = {
    columns: structOf({ fen: STRING, teacher_moves: listOf(move), own: STRING }).fields,
    metadata: {},
    cell: (row, column) => row[column],
  };
  for (const [at, name] of ['train-0', 'test-0'].entries())
    await writeDurably(join(foreign, `${name}.parquet`), encodeParquet(layout, [[rows[at]]]));
  return foreign;
});
