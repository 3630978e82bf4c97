// What a job is given by whoever starts it: a log to talk to, and a signal to stop on. Only `cli/` prints.

export interface Task {
  title: string;
  unit: 'rows' | 'bytes' | 'games' | 'positions';
  /** Unknown for a pipe. */
  total: number | undefined;
  /** Work done by an earlier run, which must not count toward the rate. */
  done?: number;
}

/** How far a task has come. A log reads it whenever it wants to show it. */
export class Progress {
  done: number;
  /** Shown after the numbers. */
  remark = '';

  constructor(
    readonly task: Task,
    private readonly signal: AbortSignal,
  ) {
    this.done = task.done ?? 0;
  }

  advance(amount = 1, remark = this.remark): void {
    this.done += amount;
    this.remark = remark;
  }

  /** Passes batches on and advances by the length of each. An interrupted job stops here, between two batches. */
  async *track<Batch extends { length: number }>(
    batches: AsyncIterable<Batch> | Iterable<Batch>,
  ): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      this.signal.throwIfAborted();
      yield batch;
      this.advance(batch.length);
    }
  }
}

export interface Log {
  note(message: string): void;
  warn(message: string): void;
  /** Warns of those of these flags that the user gave. `where` ends the sentence "--flag has no effect ...". */
  noEffect(flags: readonly string[], where: string): void;
  /** Shows the progress until the function that it returns is called. */
  show(progress: Progress): () => void;
}

export interface JobContext {
  log: Log;
  signal: AbortSignal;
  /** What is added here is called once the result has been given. */
  afterSuccess?: (() => void)[];
}

const ignore = (): undefined => undefined;

export const SILENT: Log = { note: ignore, warn: ignore, noEffect: ignore, show: () => ignore };

export async function withProgress<T>(
  { log, signal }: JobContext,
  task: Task,
  work: (progress: Progress) => Promise<T>,
): Promise<T> {
  const progress = new Progress(task, signal);
  const hide = log.show(progress);
  try {
    return await work(progress);
  } finally {
    hide();
  }
}
