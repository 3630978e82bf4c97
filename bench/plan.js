// Times `plan` and `tokenize` on game files, such as those of make-games.js: `node bench/plan.js FILE...`.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { hardware, run, withScratch } from './support.js';

const MODES = { '10,000 rows': ['plan', '--rows', 10_000], 'every game': ['plan'], tokenize: ['tokenize'] };
const table = {};
for (const file of process.argv.slice(2)) {
  for (const [mode, command] of Object.entries(MODES)) {
    const { json, seconds, peakMb } = await withScratch((scratch) =>
      run([...command, file, '--output', join(scratch, 'out.parquet')]),
    );
    table[`${Math.round(statSync(file).size / 1e6)} MB, ${mode}`] = {
      games: json.games_read,
      distinct: json.games_kept,
      'rows or tokens': json.rows ?? json.tokens,
      seconds: Math.round(seconds),
      'games/s': Math.round(json.games_read / seconds),
      'peak MB': peakMb,
    };
  }
}
console.log(hardware());
console.table(table);
