// Starts the threads that run an ONNX file.

import { must } from '../../errors.js';
import { compiledUrl } from '../../io/package.js';
import { Thread } from '../../io/thread.js';
import { quote } from '../../text.js';
import { misfit } from './contract.js';
import type { OnnxFile } from './onnx-file.js';
import type { ModelThreadApi, Ports } from './thread.js';

export type ModelThread = Thread<ModelThreadApi>;

export const stopThreads = async (threads: ModelThread[], reason?: unknown): Promise<void> =>
  void (await Promise.all(threads.map((thread) => thread.stop(reason))));

/** If `use` fails, the threads are stopped. */
export async function startThreads<T>(
  { name, bytes }: OnnxFile,
  length: number,
  signal: AbortSignal,
  use: (threads: ModelThread[], ports: Ports) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const threads = Array.from({ length }, (): ModelThread => new Thread(compiledUrl('players/model/thread.js')));
  signal.addEventListener('abort', () => void stopThreads(threads, signal.reason));
  try {
    const loaded = must((await Promise.all(threads.map((thread) => thread.call('load', bytes))))[0]);
    if (!loaded.ok) throw misfit(name, `cannot be loaded by onnxruntime: ${quote(loaded.reason, 400)}`);
    return await use(threads, loaded.value);
  } catch (error) {
    await stopThreads(threads);
    throw error;
  }
}
