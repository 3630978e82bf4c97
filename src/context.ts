export interface Progress {
  update(done: number, remark?: string): void;
  stop(): void;
}

export interface Task {
  title: string;
  unit: 'rows' | 'bytes' | 'games';
  /** Unknown for a pipe. */
  total: number | undefined;
  /** Work done by an earlier run, which must not count toward the rate. */
  done?: number;
}

/** How long jobs talk to whoever started them; only `cli/` prints. */
export interface Log {
  note(message: string): void;
  warn(message: string): void;
  progress(task: Task): Progress;
}

export interface JobContext {
  log: Log;
  signal: AbortSignal;
}

const ignore = (): undefined => undefined;

export const SILENT: Log = { note: ignore, warn: ignore, progress: () => ({ update: ignore, stop: ignore }) };

export async function withProgress<T>(log: Log, task: Task, work: (progress: Progress) => Promise<T>): Promise<T> {
  const progress = log.progress(task);
  try {
    return await work(progress);
  } finally {
    progress.stop();
  }
}

/** Adds finished work to the progress. Each call is also where an interrupted job stops. */
export function progressCounter(progress: Progress, signal: AbortSignal): (amount: number) => void {
  let done = 0;
  return (amount) => {
    signal.throwIfAborted();
    done += amount;
    progress.update(done);
  };
}
