import { compiledUrl } from '../io/package.js';
import { gapsIn, type RowRange } from '../io/ranges.js';
import { Thread } from '../io/thread.js';
import type { DatasetManifest } from '../store/manifest.js';
import type { ShardWriterApi, ShardWriterSetup } from './shard-writer-thread.js';

/** Puts checkpoints into plan order and passes them to a thread that writes shards, so that no engine waits for that. */
export class ShardWriter {
  private readonly thread = new Thread<ShardWriterApi>(compiledUrl('labelling/shard-writer-thread.js'));
  private readonly failed = new AbortController();
  /** Checkpoints not yet handed over: their ends, by their first rows. */
  private readonly waiting = new Map<number, number>();
  private next: number;
  private feeding: Promise<void>;
  private isDamaged = false;
  private readonly onAbort = (): void => void this.thread.stop(this.jobSignal.reason);

  constructor(
    setup: ShardWriterSetup,
    whole: RowRange,
    saved: readonly RowRange[],
    private readonly jobSignal: AbortSignal,
  ) {
    jobSignal.addEventListener('abort', this.onAbort);
    this.next = whole.first;
    const { folder, run } = setup.checkpoints;
    this.feeding = this.thread
      .call('start', { ...setup, checkpoints: { folder, run } }, gapsIn(whole, saved)[0]?.first ?? whole.end)
      .catch((error: unknown) => this.failed.abort(error));
    this.add(saved);
  }

  /** Aborts when a shard cannot be written, so that labelling stops too. */
  get signal(): AbortSignal {
    return this.failed.signal;
  }

  add(ranges: readonly RowRange[]): void {
    for (const { first, end } of ranges) this.waiting.set(first, end);
    this.feeding = this.feeding.then(() => this.feed()).catch((error: unknown) => this.failed.abort(error));
  }

  /** Writes the dataset. Undefined if a checkpoint proved damaged. */
  async complete(): Promise<DatasetManifest | undefined> {
    await this.feeding;
    this.signal.throwIfAborted();
    const manifest = this.isDamaged ? 'damaged' : await this.thread.call('complete');
    return manifest === 'damaged' ? undefined : manifest;
  }

  async stop(): Promise<void> {
    this.jobSignal.removeEventListener('abort', this.onAbort);
    await this.thread.stop();
  }

  private async feed(): Promise<void> {
    const ready: RowRange[] = [];
    for (let end = this.waiting.get(this.next); end !== undefined; end = this.waiting.get(this.next)) {
      ready.push({ first: this.next, end });
      this.waiting.delete(this.next);
      this.next = end;
    }
    if (!ready.length || this.isDamaged || this.signal.aborted) return;
    this.isDamaged = (await this.thread.call('add', ready)) === 'damaged';
  }
}
