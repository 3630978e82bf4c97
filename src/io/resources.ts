// How many cores and how much memory this process may use.

import { availableParallelism, freemem, totalmem } from 'node:os';
import { posix } from 'node:path';
import { readIfPresent } from './files.js';

export interface Resources {
  cores: number;
  memoryMb: number;
}

async function quotaOf(folder: string): Promise<number> {
  const unified = await readIfPresent(`${folder}/cpu.max`);
  const [quota, period] = unified?.split(' ') ?? [
    await readIfPresent(`${folder}/cpu.cfs_quota_us`),
    await readIfPresent(`${folder}/cpu.cfs_period_us`),
  ];
  const cores = Number(quota) / Number(period);
  return cores > 0 ? cores : Infinity;
}

async function memoryLimitOf(folder: string): Promise<number> {
  const limits = ['memory.max', 'memory.high', 'memory.limit_in_bytes'].map((name) =>
    readIfPresent(`${folder}/${name}`),
  );
  return Math.min(...(await Promise.all(limits)).map((limit) => Number(limit) || Infinity));
}

/** The tightest limit on this process's control group or any above it. Node looks at neither CPU quotas nor those above. */
async function tightest(
  controller: string,
  limitOf: (folder: string) => Promise<number>,
  root: string,
): Promise<number> {
  let limit = Infinity;
  for (const line of ((await readIfPresent(`${root}/proc/self/cgroup`)) ?? '').split('\n')) {
    const [, controllers = '', path] = line.split(':');
    if (!path?.startsWith('/') || (controllers && !controllers.split(',').includes(controller))) continue;
    const mount = `${root}/sys/fs/cgroup${controllers ? `/${controller}` : ''}`;
    for (let group = path; ; group = posix.dirname(group)) {
      limit = Math.min(limit, await limitOf(mount + group));
      if (group === '/') break;
    }
  }
  return limit;
}

export async function cgroupLimits(root = ''): Promise<Resources> {
  return {
    cores: await tightest('cpu', quotaOf, root),
    memoryMb: (await tightest('memory', memoryLimitOf, root)) / 2 ** 20,
  };
}

export async function usableResources(env = process.env): Promise<Resources> {
  const limits = await cgroupLimits();
  const allotted = Number(env.SLURM_CPUS_PER_TASK ?? env.SLURM_CPUS_ON_NODE) || Infinity;
  // macOS counts its file cache as used, so its free memory says too little. Half of all is taken to be available.
  const free = Math.max(freemem(), process.platform === 'darwin' ? totalmem() / 2 : 0);
  return {
    cores: Math.ceil(Math.min(availableParallelism(), limits.cores, allotted)),
    memoryMb: Math.min(free / 2 ** 20, limits.memoryMb),
  };
}

/** How many threads or processes of this size a player gets: one for each core, in half of the memory, since a match has two. */
export async function defaultPlayerWorkers(eachMb: number): Promise<number> {
  const { cores, memoryMb } = await usableResources();
  return Math.max(1, Math.min(cores, Math.floor(memoryMb / 2 / eachMb)));
}
