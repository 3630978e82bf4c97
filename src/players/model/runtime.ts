// Starts the threads that run an ONNX file.

import { must } from '../../errors.js';
import { ThreadPool } from '../../io/thread.js';
import { quote } from '../../text.js';
import { contractError } from './contract.js';
import type { OnnxFile } from './onnx-file.js';
import type { ModelThreadApi, Ports } from './thread.js';

export type ModelThreads = ThreadPool<ModelThreadApi>;

/** If `use` fails, the threads are stopped. */
export async function startThreads<T>(
  { name, bytes }: OnnxFile,
  size: number,
  signal: AbortSignal,
  use: (threads: ModelThreads, ports: Ports) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const threads = new ThreadPool<ModelThreadApi>('players/model/thread.js', size);
  signal.addEventListener('abort', () => void threads.finish(signal.reason));
  try {
    const loaded = must((await Promise.all(threads.all().map((thread) => thread.call('load', bytes))))[0]);
    if (!loaded.ok) throw contractError(name, `cannot be loaded by onnxruntime: ${quote(loaded.reason, 400)}`);
    return await use(threads, loaded.value);
  } catch (error) {
    await threads.finish();
    throw error;
  }
}
