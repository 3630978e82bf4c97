// Spreads the row groups of shards over threads. Findings and failures come back in the dataset's order, so no result
// depends on the number of threads.

import { type JobContext, type Progress, withProgress } from '../context.js';
import { must } from '../errors.js';
import { inOrder } from '../io/in-order.js';
import { slicesOf } from '../io/parquet-groups.js';
import { usableResources } from '../io/resources.js';
import { ThreadPool } from '../io/thread.js';
import type { ShardFile } from './read.js';
import type { ScanApi, ScanTypes, Slice, Step } from './scan-thread.js';

const OWN_MEMORY_MB = 350;
const WORKER_MEMORY_MB = 150;
/** A thread takes about as long to warm up as to work on this many rows. */
const ROWS_PER_WORKER = 10_000;
/** A thread holds a row group whole, so larger ones are worked on one at a time. */
const LARGE_GROUP_BYTES = 64 << 20;

export interface ScanOptions<Types extends ScanTypes> {
  /** It calls `serveScan`. */
  module: URL;
  settings: Types['settings'];
  title: string;
  rows: number;
  workers: number | undefined;
}

/** A shard to write, and the rows that it is made from. */
export interface ShardOutput<Types extends ScanTypes> {
  target: Types['target'];
  slices: Slice<Types['shard']>[];
  /** Those that its thread finds by itself, in place of slices. */
  rows?: number;
}

type Items<T> = AsyncIterable<T> | Iterable<T>;

export async function defaultScanWorkers(rows: number): Promise<number> {
  const { cores, memoryMb } = await usableResources();
  const byMemory = Math.floor((memoryMb - OWN_MEMORY_MB) / WORKER_MEMORY_MB);
  return Math.max(1, Math.min(cores, byMemory, Math.ceil(rows / ROWS_PER_WORKER)));
}

/** The slices of a shard's rows from `first` up to `end`; by default of all. */
export function shardSlices<Shard>(
  { path, groups }: ShardFile,
  shard: Shard,
  first = 0,
  end = Infinity,
): Slice<Shard>[] {
  return Array.from(slicesOf(groups, first, end), (slice) => ({
    ...slice,
    path,
    bytes: must(groups[slice.group]).bytes,
    shard,
  }));
}

const isLarge = ({ bytes }: Slice<unknown>): boolean => bytes > LARGE_GROUP_BYTES;

export class Scan<Types extends ScanTypes> {
  private nextId = 0;
  private writers = 0;

  private constructor(
    private readonly threads: ThreadPool<ScanApi<Types>>,
    private readonly progress: Progress,
    private readonly signal: AbortSignal,
  ) {}

  /** The threads last as long as `use` does. */
  static async run<Types extends ScanTypes, Result>(
    options: ScanOptions<Types>,
    context: JobContext,
    use: (scan: Scan<Types>) => Promise<Result>,
  ): Promise<Result> {
    const { module, settings, title, rows: total, workers } = options;
    const size = workers ?? (await defaultScanWorkers(total));
    const threads = new ThreadPool<ScanApi<Types>>(module, size, (thread) => thread.call('start', settings));
    return withProgress(context, { title, unit: 'rows', total }, (progress) =>
      use(new Scan(threads, progress, context.signal)).finally(() => threads.stop()),
    );
  }

  async *read(slices: Items<Slice<Types['shard']>>): AsyncGenerator<Types['result']> {
    for await (const { results } of this.progress.track(this.steps(slices))) yield* results;
  }

  /** Each thread writes a shard at a time, and all of them read for those that do. */
  async write(outputs: Items<ShardOutput<Types>>): Promise<Types['written'][]> {
    const hasRoom = (underway: readonly ShardOutput<Types>[], next: ShardOutput<Types>): boolean =>
      underway.length < this.threads.size && ![...underway, next].some(({ slices }) => slices.some(isLarge));
    const written: Types['written'][] = [];
    let number = 0;
    const start = (output: ShardOutput<Types>): Promise<Types['written']> =>
      this.writeShard(output, output.slices.some(isLarge) ? 0 : number++ % this.threads.size);
    for await (const shard of inOrder(outputs, start, hasRoom)) written.push(shard);
    return written;
  }

  private async writeShard(
    { target, slices, rows = 0 }: ShardOutput<Types>,
    threadNumber: number,
  ): Promise<Types['written']> {
    this.signal.throwIfAborted();
    const [thread, id] = [this.threads.at(threadNumber), this.nextId++];
    this.writers++;
    await thread.call('beginWriting', id, target);
    for await (const { results } of this.progress.track(this.steps(slices))) await thread.call('write', id, results);
    this.writers--;
    const written = await thread.call('endWriting', id);
    this.progress.advance(rows);
    return written;
  }

  private async *steps(slices: Items<Slice<Types['shard']>>): AsyncGenerator<Step<Types['result']>> {
    const start = async (slice: Slice<Types['shard']>) => {
      const [thread, id] = [this.threads.leastBusy(), this.nextId++];
      return { step: await thread.call('read', id, slice), readOn: () => thread.call('readOn', id) };
    };
    // Two slices for each thread, so that it has the next at hand.
    const hasRoom = (underway: readonly Slice<unknown>[], next: Slice<unknown>): boolean =>
      underway.length * Math.max(1, this.writers) < 2 * this.threads.size && ![...underway, next].some(isLarge);
    for await (let { step, readOn } of inOrder(slices, start, hasRoom)) {
      for (; !step.isLast; step = await readOn()) yield step;
      yield step;
    }
  }
}
