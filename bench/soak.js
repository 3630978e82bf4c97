// Kills runs with SIGKILL at random moments, and demands the bytes of a clean run: `node bench/soak.js [KILLS]`.

import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { sha256 } from '../dist/io/hash.js';
import { seededRandom } from '../dist/random.js';
import { distinctPositions, run, SAMPLE, start, withScratch } from './support.js';

function shardsOf(folder) {
  const { shards } = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
  return shards.map(({ file }) => `${file} ${sha256(readFileSync(join(folder, file)))}`).join();
}

export function soak({ kills: wanted, rows }) {
  const random = seededRandom('soak');
  const upTo = (most) => 1 + Math.floor(random() * most);
  return withScratch(async (scratch) => {
    const [plan, folder] = [join(scratch, 'plan.fen'), join(scratch, 'out')];
    writeFileSync(plan, (await distinctPositions(SAMPLE, rows)).join('\n'));
    const args = ['--input-plan', plan, '--output', folder, '--nodes', 300, '--shard-rows', 40, '--splits', '6,2,2'];
    const { seconds } = await run(args);
    const clean = shardsOf(folder);
    const result = { kills: 0, datasets: 0, identical: true };
    // Short datasets, made over and over, so that kills also land in the last writes and the clean-up.
    while (result.kills < wanted) {
      rmSync(folder, { recursive: true });
      for (let code = null; code !== 0; ) {
        const { child, done } = start([...args, '--workers', upTo(3), '--checkpoint-rows', upTo(30)]);
        const timer = result.kills < wanted ? setTimeout(() => child.kill('SIGKILL'), upTo(800 * seconds)) : undefined;
        const ended = await done;
        clearTimeout(timer);
        ({ code } = ended);
        if (code) throw new Error(ended.stderr);
        if (code === null) result.kills++;
      }
      result.datasets++;
      result.identical &&= shardsOf(folder) === clean;
    }
    return result;
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const result = await soak({ kills: Number(process.argv[2] ?? 200), rows: 400 });
  console.log(result);
  process.exitCode = result.identical ? 0 : 1;
}
