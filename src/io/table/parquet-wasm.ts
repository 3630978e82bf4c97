// Loads parquet-wasm so that a panic rejects the read that caused it.
//
// On damaged data the library panics in a microtask of its own: the error reaches no promise, the read never settles,
// and Node ends the process. Its module is therefore given a `queueMicrotask` that catches, and nothing global changes.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';
import type * as ParquetWasm from 'parquet-wasm/node';

let onPanic: ((panic: unknown) => void) | undefined;
let lastRead: Promise<unknown> = Promise.resolve();

function queueCatchingTask(task: () => void): void {
  queueMicrotask(() => {
    try {
      task();
    } catch (panic) {
      if (!onPanic) throw panic;
      onPanic(panic);
    }
  });
}

function load(): typeof ParquetWasm {
  const require = createRequire(import.meta.url);
  const filename = require.resolve('parquet-wasm/node');
  const scope = { exports: {}, require, __dirname: dirname(filename), queueMicrotask: queueCatchingTask };
  compileFunction(readFileSync(filename, 'utf8'), Object.keys(scope), { filename })(...Object.values(scope));
  return scope.exports as typeof ParquetWasm;
}

export const parquet = load();

/** Makes one read from the library. A panic does not say whose it is, so the reads of a thread take turns. */
export function guardedRead<T>(read: () => Promise<T>): Promise<T> {
  const result = lastRead
    .then(
      () =>
        new Promise<T>((resolve, reject) => {
          onPanic = (cause) => reject(new Error('its data cannot be decoded', { cause }));
          read().then(resolve, reject);
        }),
    )
    .finally(() => {
      onPanic = undefined;
    });
  // The caller gets the outcome; the next read only waits for it.
  lastRead = Promise.allSettled([result]).then(() => undefined);
  return result;
}
