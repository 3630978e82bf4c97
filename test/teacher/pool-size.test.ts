import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { cgroupLimits } from '../../src/io/resources.js';
import { DEFAULT_RECIPE } from '../../src/recipe/recipe.js';
import { defaultWorkers } from '../../src/teacher/start.js';
import { newPath } from '../support/index.js';

it.each([
  [
    {
      'proc/self/cgroup': '0::/a/b\n',
      'sys/fs/cgroup/a/b/cpu.max': 'max 100000',
      'sys/fs/cgroup/a/cpu.max': '250000 100000',
    },
    { cores: 2.5, memoryMb: Infinity },
  ],
  [
    {
      'proc/self/cgroup': '3:cpu,cpuacct:/x\n',
      'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '400000',
      'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000',
    },
    { cores: 4, memoryMb: Infinity },
  ],
  [{ 'proc/self/cgroup': '0::/\n' }, { cores: Infinity, memoryMb: Infinity }],
  [
    {
      'proc/self/cgroup': '0::/job_7/step_batch/user/task_0\n',
      'sys/fs/cgroup/job_7/step_batch/user/task_0/memory.max': 'max\n',
      'sys/fs/cgroup/job_7/step_batch/user/memory.max': `${4000 * 2 ** 20}\n`,
      'sys/fs/cgroup/job_7/memory.max': `${2000 * 2 ** 20}\n`,
    },
    { cores: Infinity, memoryMb: 2000 },
  ],
  [
    { 'proc/self/cgroup': '5:memory:/job/task\n', 'sys/fs/cgroup/memory/job/memory.limit_in_bytes': `${2 ** 30}\n` },
    { cores: Infinity, memoryMb: 1024 },
  ],
])('reads the limits of a container or a job, also from the groups above', async (files, limits) => {
  const root = newPath();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  expect(await cgroupLimits(root)).toEqual(limits);
});

it('is limited by memory and by threads, but is never empty', () => {
  const size = (cores, memoryMb, threads = 1) =>
    defaultWorkers({ cores, memoryMb }, { memoryMb: 299 }, { ...DEFAULT_RECIPE, threads });
  expect([size(64, 2000), size(8, 1e5, 4), size(2, 100, 4)]).toEqual([5, 2, 1]);
});

it('has a spare native engine for short searches, if memory allows', () => {
  const size = (nodes, wasm, memoryMb = 1e5) =>
    defaultWorkers({ cores: 2, memoryMb }, { memoryMb: 299, wasm }, { ...DEFAULT_RECIPE, nodes });
  expect([size(2000, false), size(10_000, false), size(2000, true), size(2000, false, 1100)]).toEqual([3, 2, 2, 2]);
});
