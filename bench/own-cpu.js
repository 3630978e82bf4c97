// The CPU that the command uses itself, without its engines'.

import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { START_FEN } from '../dist/chess/position.js';
import { compare } from './baseline.js';
import { INSTANT_ENGINE, writeLargePlan } from './large-plan.js';
import { run } from './support.js';

export async function measureOwnCpu(settings, scratch) {
  const [onePlan, largePlan, output] = ['one.fen', 'large.parquet', 'out'].map((name) => join(scratch, name));
  const rows = Math.ceil(settings.rows / 2);
  writeFileSync(onePlan, START_FEN);
  await writeLargePlan(largePlan, rows);
  const label =
    (plan, { stockfish, env }) =>
    (bin) => {
      rmSync(output, { recursive: true, force: true });
      return run(['--input-plan', plan, '--output', output, '--stockfish', stockfish], { env, bin });
    };
  return {
    'seconds for one row': await compare(
      { ...settings, repeats: 3 * settings.repeats },
      label(onePlan, { stockfish: Object.values(settings.engines)[0] }),
      ({ cpuSeconds }) => cpuSeconds,
    ),
    'ms per row': await compare(
      settings,
      label(largePlan, INSTANT_ENGINE),
      ({ cpuSeconds }) => (1000 * cpuSeconds) / rows,
    ),
  };
}
