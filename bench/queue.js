// The queue's cost: its speed against a local run's, and with an instant engine the coordinator's and Redis's load.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, startRedis } from './redis.js';
import { distinctPositions, FAKE_ENGINE, hardware, middleBy, run, SAMPLE, start, withScratch } from './support.js';

async function label(scratch, rows, flags, useQueue) {
  const [plan, output] = [join(scratch, 'plan.fen'), join(scratch, 'out')];
  writeFileSync(plan, (await distinctPositions(SAMPLE, rows)).join('\n'));
  rmSync(output, { recursive: true, force: true });
  const args = ['--input-plan', plan, '--output', output, ...flags];
  if (!useQueue) return run(args);
  const port = await freePort();
  const stopRedis = await startRedis(port);
  const queue = ['--queue', `redis://127.0.0.1:${port}`];
  const worker = start(['worker', ...queue, ...flags]);
  const client = new Redis(port, '127.0.0.1');
  try {
    const result = await run([...args, ...queue]);
    return { ...result, redisMb: /used_memory_peak:(\d+)/.exec(await client.info('memory'))[1] / 1e6 };
  } finally {
    client.disconnect();
    worker.child.kill('SIGKILL');
    await stopRedis();
  }
}

await withScratch(async (scratch) => {
  console.log(hardware());
  const ratios = [];
  for (let repeat = 0; repeat < 3; repeat++) {
    const [local, queued] = [await label(scratch, 4000, [], false), await label(scratch, 4000, [], true)];
    ratios.push(Math.round((100 * local.seconds) / queued.seconds));
  }
  console.log(`Queue speed as a share of local: ${middleBy(ratios, Number)}% (${ratios.join(', ')})`);
  const table = {};
  for (const rows of [5000, 50_000]) {
    const { seconds, mainSeconds, redisMb, peakMb } = await label(scratch, rows, ['--stockfish', FAKE_ENGINE], true);
    table[rows] = {
      'rows/s': Math.round(rows / seconds),
      'main thread ms/row': Number(((1000 * mainSeconds) / rows).toFixed(2)),
      'coordinator MB': peakMb,
      'Redis peak MB': Number(redisMb.toFixed(1)),
    };
  }
  console.table(table);
});
