// Label quality for the cost: each engine and budget against a far deeper search of every move by the bundled engine.

import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { round, run, shuffledPositions } from './support.js';

const RECIPES = {
  bulk: ['--preset', 'bulk'],
  fast: ['--preset', 'fast'],
  default: [],
  static: ['--child-eval', 'static'],
  'multipv all': ['--multipv', 'all'],
  deep: ['--preset', 'deep'],
};
const REFERENCE = ['--stockfish', 'bundled', '--multipv', 'all', '--nodes-per-move', 30_000];
/** Cheap recipes label this many rows, so that their time can be told from the start-up's. */
const TIMED_ROWS = 2000;

export async function measureQuality({ engines, plan: source, qualityRows }, scratch) {
  const fens = await shuffledPositions(source, 1000);
  const more = (await shuffledPositions(source, TIMED_ROWS)).filter((fen) => !fens.includes(fen));
  let runs = 0;
  async function label(rows, flags) {
    const [plan, folder] = [join(scratch, `${++runs}.fen`), join(scratch, `${runs}`)];
    writeFileSync(plan, [...fens, ...more].slice(0, rows).join('\n'));
    return { folder, rows, ...(await run(['--input-plan', plan, '--output', folder, ...flags])) };
  }
  const reference = await label(qualityRows, REFERENCE);
  const table = {};
  for (const [engine, stockfish] of Object.entries(engines)) {
    const startUp = await label(1, ['--stockfish', stockfish, '--nodes', 1]);
    for (const [recipe, flags] of Object.entries(RECIPES)) {
      const rows = recipe === 'deep' ? qualityRows : Math.max(qualityRows, TIMED_ROWS);
      const { folder, seconds } = await label(rows, ['--stockfish', stockfish, ...flags]);
      const { json } = await run(['evaluate', reference.folder, '--dataset', folder, '--split', 'all']);
      table[`${engine}, ${recipe}`] = {
        'core-ms per row': round((1000 * (seconds - startUp.seconds) * availableParallelism()) / rows),
        KL: `${json.kl.toFixed(3)} ± ${json.kl_se.toFixed(3)}`,
        'top move loss': `${json.top_move_loss.toFixed(2)} ± ${json.top_move_loss_se.toFixed(2)}`,
        'blunders %': round(100 * json.blunder_rate),
        'unsearched %': round(100 * json.top_move_unsearched),
      };
    }
  }
  return table;
}
