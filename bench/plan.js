// Times `gen-policy plan` on game files, such as those of make-games.js: `node bench/plan.js FILE...`.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { hardware, run, withScratch } from './support.js';

const MODES = { '10,000 rows': ['--rows', 10_000], 'every game': [] };
const table = {};
for (const file of process.argv.slice(2)) {
  for (const [mode, flags] of Object.entries(MODES)) {
    const { json, seconds, peakMb } = await withScratch((scratch) =>
      run(['plan', file, '--output', join(scratch, 'plan.parquet'), ...flags]),
    );
    table[`${Math.round(statSync(file).size / 1e6)} MB, ${mode}`] = {
      games: json.games_read,
      distinct: json.games_kept,
      rows: json.rows,
      seconds: Math.round(seconds),
      'games/s': Math.round(json.games_read / seconds),
      'peak MB': peakMb,
    };
  }
}
console.log(hardware());
console.table(table);
