// Times the commands that read a dataset: `node bench/inspect.js DIR`. With `--times 10` it first makes a dataset of
// that many copies of the rows, each copy's positions with other move numbers, to show that memory stays flat.

import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { withoutClocks } from '../dist/chess/position.js';
import { SILENT } from '../dist/context.js';
import { extraColumnsOf, openShard, readRows } from '../dist/dataset/reader.js';
import { deriveDataset } from '../dist/dataset/write.js';
import { readDatasetManifest } from '../dist/store/open.js';
import { hardware, run, withScratch } from './support.js';

const { values: flags, positionals } = parseArgs({
  options: { times: { type: 'string', default: '1' } },
  allowPositionals: true,
});

async function multiply(folder, times, output) {
  const manifest = await readDatasetManifest(folder);
  async function* rowsOf(split) {
    for (let copy = 0; copy < times; copy++) {
      for await (const batch of readRows(folder, manifest, (shard) => shard.split === split)) {
        for (const { row } of batch) {
          row.plan_index += copy * manifest.input_plan.rows;
          row.source_game_id += `-${copy}`;
          row.fen = `${withoutClocks(row.fen)} ${row.fen.split(' ')[4]} ${copy + 1}`;
        }
        yield batch;
      }
    }
  }
  const origin = { ...manifest, input_plan: { ...manifest.input_plan, rows: times * manifest.input_plan.rows } };
  const derivation = {
    title: 'Copying',
    origin,
    rejectedRows: 0,
    extraColumns: extraColumnsOf(await openShard(folder, manifest.shards[0])),
    rows: times * manifest.rows,
    splits: Object.keys(manifest.splits).map(rowsOf),
  };
  await deriveDataset(output, derivation, { log: SILENT, signal: new AbortController().signal });
  return output;
}

await withScratch(async (scratch) => {
  const [source, times] = [positionals[0], Number(flags.times)];
  const folder = times > 1 ? await multiply(source, times, join(scratch, 'large')) : source;
  const commands = {
    stats: [],
    report: ['--output', join(scratch, 'report.html')],
    retarget: ['--output', join(scratch, 'retargeted'), '--temperature', 0.2],
    export: ['--output', join(scratch, 'exported'), '--vocab', 'lc0'],
  };
  const table = {};
  for (const [command, rest] of Object.entries(commands)) {
    const { json, seconds, peakMb } = await run([command, folder, ...rest]);
    table[command] = { rows: json.rows, seconds: Number(seconds.toFixed(1)), 'peak MB': peakMb };
  }
  console.log(hardware());
  console.table(table);
});
