import { must } from '../errors.js';
import { serve } from '../io/thread.js';
import { DamagedCheckpoint } from './checkpoint.js';
import { Assembler, type AssemblerSetup } from './shard-writer-thread.js';

let assembler: Assembler | undefined;

async function unlessDamaged<T>(pending: Promise<T>): Promise<T | 'damaged'> {
  try {
    return await pending;
  } catch (error) {
    if (error instanceof DamagedCheckpoint) return 'damaged';
    throw error;
  }
}

const api = {
  start(setup: AssemblerSetup, firstGap: number): Promise<void> {
    assembler = new Assembler(setup);
    return assembler.resume(firstGap);
  },
  add: (...args: Parameters<Assembler['add']>) => unlessDamaged(must(assembler).add(...args)),
  finish: (...args: Parameters<Assembler['finish']>) => unlessDamaged(must(assembler).finish(...args)),
};

export type AssemblerApi = typeof api;

serve(api);
