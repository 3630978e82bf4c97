const waiting = new Set<(error: Error) => void>();

function capture(error: Error): void {
  if (error.name === 'RuntimeError') {
    for (const reject of waiting) reject(new Error('its data cannot be decoded', { cause: error }));
    return;
  }
  process.setUncaughtExceptionCaptureCallback(null);
  process.nextTick(() => {
    throw error;
  });
}

/** On damaged data parquet-wasm panics outside any promise, and leaves its own unsettled. This makes it reject. */
export async function rejectOnPanic<T>(pending: Promise<T>): Promise<T> {
  if (process.hasUncaughtExceptionCaptureCallback() && !waiting.size) return pending;
  if (!waiting.size) process.setUncaughtExceptionCaptureCallback(capture);
  let own: (error: Error) => void = capture;
  try {
    return await new Promise<T>((resolve, reject) => {
      own = reject;
      waiting.add(reject);
      pending.then(resolve, reject);
    });
  } finally {
    waiting.delete(own);
    if (!waiting.size) process.setUncaughtExceptionCaptureCallback(null);
  }
}
