import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { cgroupCores } from '../../src/io/resources.js';
import { defaultWorkers } from '../../src/labeller/start.js';
import { DEFAULT_RECIPE } from '../../src/recipe/recipe.js';
import { newPath } from '../support/index.js';

it.each([
  [
    {
      'proc/self/cgroup': '0::/a/b\n',
      'sys/fs/cgroup/a/b/cpu.max': 'max 100000',
      'sys/fs/cgroup/a/cpu.max': '250000 100000',
    },
    2.5,
  ],
  [
    {
      'proc/self/cgroup': '3:cpu,cpuacct:/x\n',
      'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '400000',
      'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000',
    },
    4,
  ],
  [{ 'proc/self/cgroup': '0::/\n' }, Infinity],
])("reads a container's quota", async (files, cores) => {
  const root = newPath();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  expect(await cgroupCores(root)).toBe(cores);
});

it('is limited by memory and by threads, but is never empty', () => {
  const size = (cores, memoryMb, threads = 1) =>
    defaultWorkers({ cores, memoryMb }, { memoryMb: 299 }, { ...DEFAULT_RECIPE, threads });
  expect([size(64, 2000), size(8, 1e5, 4), size(2, 100, 4)]).toEqual([5, 2, 1]);
});
