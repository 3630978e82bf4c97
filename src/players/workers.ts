import { usableResources } from '../io/resources.js';

/** How many threads or processes of this size a player gets: one for each core, in half of the memory, since a match has two. */
export async function defaultPlayerWorkers(eachMb: number): Promise<number> {
  const { cores, memoryMb } = await usableResources();
  return Math.max(1, Math.min(cores, Math.floor(memoryMb / 2 / eachMb)));
}
