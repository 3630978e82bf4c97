import { Thread } from '../io/thread.js';
import type { RowRange } from '../plan-row.js';
import type { Manifest } from '../store/manifest.js';
import type { AssemblerApi } from './assembler-thread.js';
import { gapsIn } from './checkpoint.js';
import type { Assembler, AssemblerSetup } from './shard-writer-thread.js';

/** Feeds checkpoints in plan order to an assembler on its own thread, so that no engine waits for a shard. */
export class Assembly {
  private readonly thread = new Thread<AssemblerApi>('run/assembler-thread.js');
  private readonly failed = new AbortController();
  /** Checkpoints not yet handed over: their ends, by their first rows. */
  private readonly waiting = new Map<number, number>();
  private next: number;
  private feeding: Promise<void>;
  private isDamaged = false;
  private readonly onAbort = (): void => void this.thread.stop(this.owner.reason);

  constructor(
    setup: AssemblerSetup,
    whole: RowRange,
    saved: readonly RowRange[],
    private readonly owner: AbortSignal,
  ) {
    owner.addEventListener('abort', this.onAbort);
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

  /** Undefined if a checkpoint proved damaged. */
  async finish(origin: Parameters<Assembler['finish']>[0]): Promise<Manifest | undefined> {
    await this.feeding;
    this.signal.throwIfAborted();
    const manifest = this.isDamaged ? 'damaged' : await this.thread.call('finish', origin);
    return manifest === 'damaged' ? undefined : manifest;
  }

  async stop(): Promise<void> {
    this.owner.removeEventListener('abort', this.onAbort);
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
