// A small run on the fake engine, for tests that disturb it and then demand the bytes of a clean one.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  checkpointsIn,
  FAKE,
  label,
  newFile,
  newPath,
  positions,
  ROOT,
  run,
  shardHashes,
  shared,
  start,
  until,
} from './index.js';

export const fens = positions(60);
export const plan = newFile('plan.fen', fens);
const FLAGS = [...FAKE, '--workers', 2, '--checkpoint-rows', 5, '--shard-rows', 20, '--splits', '4,1,0'];

/** The shard hashes of a run that nothing disturbed. */
export const cleanHashes = shared(async () => shardHashes(await label(plan, FLAGS)));

export function job(planPath = plan) {
  const folder = newPath();
  const args = ['--input-plan', planPath, '--output', folder, ...FLAGS];
  return {
    folder,
    args,
    /** Starts a run that stalls on one row, and waits until it has saved all the units that it can. */
    async stuck(fake = {}, extra = []) {
      const running = start([...args, '--engine-timeout', 999, ...extra], {
        fake: { fault: 'stall', on: fens[42], ...fake },
      });
      await until(() => checkpointsIn(folder).length >= 11);
      return running;
    },
    async interrupted() {
      const running = await this.stuck();
      running.child.kill('SIGINT');
      await running.done;
    },
    async finish(options) {
      const result = await run(args, options);
      expect(shardHashes(folder)).toEqual(await cleanHashes());
      expect(readdirSync(folder).sort()).toEqual(['README.md', 'data', 'manifest.json']);
      return result;
    },
  };
}

const preload = (name) => ({ NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, 'test/support', name))}` });

export const dying = (script) => ({ ...preload('sabotage.cjs'), SABOTAGE: JSON.stringify(script) });

export const QUICK_CLOCK = preload('quick-clock.cjs');
