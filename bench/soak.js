// Ends runs with a signal at random moments, and demands the bytes of a clean run: `node bench/soak.js [KILLS]`.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { sha256 } from '../dist/io/hash.js';
import { seededRandom } from '../dist/random.js';
import { distinctPositions, run, SAMPLE, start, withScratch } from './support.js';

const SIGNALS = ['SIGKILL', 'SIGHUP', 'SIGKILL', 'SIGTERM', 'SIGKILL', 'SIGINT'];

function shardsOf(folder) {
  const { shards } = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
  return shards.map(({ file }) => `${file} ${sha256(readFileSync(join(folder, file)))}`).join();
}

export function soak({ kills: wanted, rows, onDataset }) {
  const random = seededRandom('soak');
  const upTo = (most) => 1 + Math.floor(random() * most);
  return withScratch(async (scratch) => {
    const [plan, folder] = [join(scratch, 'plan.fen'), join(scratch, 'out')];
    writeFileSync(plan, (await distinctPositions(SAMPLE, rows)).join('\n'));
    const args = ['--input-plan', plan, '--output', folder, '--nodes', 300, '--shard-rows', 40, '--splits', '6,2,2'];
    const { seconds } = await run(args);
    const clean = shardsOf(folder);
    const result = { kills: 0, signals: {}, datasets: 0, identical: true };
    // Short datasets, made over and over, so that kills also land in the last writes and the clean-up.
    while (result.kills < wanted) {
      rmSync(folder, { recursive: true });
      for (;;) {
        const signal = SIGNALS[result.kills % SIGNALS.length];
        // Without `_`, so that the runs hear SIGHUP even if the soak itself is under nohup.
        const { child, done } = start([...args, '--workers', upTo(3), '--checkpoint-rows', upTo(30)], {
          env: { _: undefined },
        });
        const timer = result.kills < wanted ? setTimeout(() => child.kill(signal), upTo(800 * seconds)) : undefined;
        const { code, stderr } = await done;
        clearTimeout(timer);
        if (code === 0) break;
        if (code !== null && code !== 128 + constants.signals[signal]) throw new Error(stderr);
        result.kills++;
        result.signals[signal] = (result.signals[signal] ?? 0) + 1;
      }
      result.datasets++;
      result.identical &&= shardsOf(folder) === clean;
      onDataset?.(result);
    }
    return result;
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const onDataset = ({ kills, datasets, identical }) =>
    console.error(`${kills} kills, ${datasets} datasets, ${identical ? 'identical' : 'DIFFERENT'}`);
  const result = await soak({ kills: Number(process.argv[2] ?? 200), rows: 400, onDataset });
  console.log(result);
  process.exitCode = result.identical ? 0 : 1;
}
