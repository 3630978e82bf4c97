// The command's own cost, with an instant engine that prints as much as Stockfish: `node bench/scale.js [ROWS...]`.
// Each plan is interrupted near its end and resumed. `node bench/scale.js check ROWS` times the plan check alone.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { INSTANT_ENGINE, writeLargePlan } from './large-plan.js';
import { cpuSeconds, hardware, run, start, withScratch } from './support.js';

const { stockfish, env } = INSTANT_ENGINE;

async function interruptNearEnd(args, output, rows) {
  const { child, done } = start(args, { env });
  const checkpoints = join(output, '.work/checkpoints');
  while (!existsSync(checkpoints) || readdirSync(checkpoints).length < rows / 250 - 8) await setTimeout(200);
  // The two busiest threads after the main one are, in order of birth, the shard writer's and the pool's.
  const tasks = `/proc/${child.pid}/task`;
  const threads = readdirSync(tasks)
    .map(Number)
    .filter((id) => id !== child.pid)
    .map((id) => ({ id, seconds: cpuSeconds(`${tasks}/${id}`) }));
  const [writer, pool] = threads
    .sort((a, b) => b.seconds - a.seconds)
    .slice(0, 2)
    .sort((a, b) => a.id - b.id);
  child.kill('SIGINT');
  return { ...(await done), writerSeconds: writer.seconds, poolSeconds: pool.seconds };
}

const isCheck = process.argv[2] === 'check';
const sizes = process.argv.slice(isCheck ? 3 : 2).map(Number);
const table = {};
for (const rows of sizes.length ? sizes : [100_000, 1_000_000]) {
  await withScratch(async (scratch) => {
    const [plan, output] = [join(scratch, 'plan.parquet'), join(scratch, 'out')];
    await writeLargePlan(plan, rows);
    const args = ['--input-plan', plan, '--output', output, '--stockfish', stockfish];
    const first = await (isCheck ? run([...args, '--dry-run'], { env }) : interruptNearEnd(args, output, rows));
    const second = isCheck ? undefined : await run(args, { env });
    const perRow = (key) => Number(((1000 * (first[key] + (second?.[key] ?? 0))) / rows).toFixed(3));
    table[rows] = {
      seconds: Math.round(first.seconds),
      'rows/s': Math.round(rows / first.seconds),
      'CPU ms/row': perRow('cpuSeconds'),
      'main thread ms/row': perRow('mainSeconds'),
      'peak MB': Math.max(first.peakMb, second?.peakMb ?? 0),
      ...(second && {
        'shard writer ms/row': perRow('writerSeconds'),
        'engine I/O ms/row': perRow('poolSeconds'),
        'resume seconds': Number(second.seconds.toFixed(1)),
        'resumed rows': second.json.new_rows,
      }),
    };
  });
}
console.log(hardware());
console.table(table);
