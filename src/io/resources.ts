// How many cores and how much memory this process may use.

import { availableParallelism, freemem } from 'node:os';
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

/** The tightest CPU quota on this process's control group or any above it, which Node 20 does not look at. */
export async function cgroupCores(root = ''): Promise<number> {
  let cores = Infinity;
  for (const line of ((await readIfPresent(`${root}/proc/self/cgroup`)) ?? '').split('\n')) {
    const [, controllers = '', path] = line.split(':');
    if (!path?.startsWith('/') || (controllers && !controllers.split(',').includes('cpu'))) continue;
    const mount = `${root}/sys/fs/cgroup${controllers ? '/cpu' : ''}`;
    for (let group = path; ; group = posix.dirname(group)) {
      cores = Math.min(cores, await quotaOf(mount + group));
      if (group === '/') break;
    }
  }
  return cores;
}

export async function usableResources(env = process.env): Promise<Resources> {
  const allotted = Number(env.SLURM_CPUS_PER_TASK ?? env.SLURM_CPUS_ON_NODE) || Infinity;
  const cores = Math.ceil(Math.min(availableParallelism(), await cgroupCores(), allotted));
  // macOS counts its file cache as used, so free memory says little there.
  const free = process.platform === 'darwin' ? Infinity : freemem();
  return { cores, memoryMb: Math.min(free, process.constrainedMemory() || Infinity) / 2 ** 20 };
}
