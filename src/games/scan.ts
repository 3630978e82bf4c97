import { must } from '../errors.js';
import { usableResources } from '../io/resources.js';
import { KeySpill } from '../io/spill.js';
import { Thread } from '../io/thread.js';
import type { GameBatch } from './game.js';

/**
 * Batches in flight. It is fixed, not a multiple of the workers, because a batch is judged by what is known
 * when it is sent, and counts must not depend on the number of workers.
 */
const WINDOW = 12;
/** One thread decompresses for all, and cannot feed more than this. */
const USEFUL_WORKERS = 4;

export async function scanWorkers(asked: number | undefined): Promise<number> {
  return Math.min(WINDOW, asked ?? Math.min(USEFUL_WORKERS, (await usableResources()).cores));
}

/** A kept game's id and what came of it, or the reason that a game was left out. */
export type Scanned<Product> = { id: string; product: Product } | string;

export type ScanApi<Settings, Product> = {
  scan(batch: GameBatch, settings: Settings): Scanned<Product>[];
};

export interface GameCounts {
  games_read: number;
  games_kept: number;
  games_rejected: Record<string, number>;
}

/** Sends games through worker threads and takes the results in input order. */
export class GameScan<Settings, Product> {
  private readonly threads: Thread<ScanApi<Settings, Product>>[] = [];
  private readonly ids = new KeySpill();
  private readonly rejected = new Map<string, number>();
  private read = 0;
  private passed = 0;
  private sent = 0;

  constructor(
    private readonly module: URL,
    private readonly workers: number,
    public maxGames: number,
  ) {}

  get gamesRead(): number {
    return this.read;
  }

  get isFull(): boolean {
    return this.read >= this.maxGames;
  }

  async run(
    batches: AsyncIterable<GameBatch> | GameBatch[],
    settings: () => Settings,
    take: (products: { id: string; product: Product }[]) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const window: Promise<PromiseSettledResult<Scanned<Product>[]>[]>[] = [];
    const takeOldest = async (): Promise<void> => {
      const settled = must((await window.shift())?.[0]);
      if (settled.status === 'rejected') throw settled.reason;
      take(this.count(settled.value));
    };
    for await (const batch of batches) {
      signal.throwIfAborted();
      const slot = this.sent++ % this.workers;
      const thread = this.threads[slot] ?? new Thread<ScanApi<Settings, Product>>(this.module);
      this.threads[slot] = thread;
      if (window.push(Promise.allSettled([thread.call('scan', batch, settings())])) === WINDOW) await takeOldest();
      if (this.isFull) return;
    }
    while (window.length) await takeOldest();
  }

  /** `onDuplicate` gets the number, among those that passed, of each game that came before under the same id. */
  async finish(signal: AbortSignal, onDuplicate?: (game: number) => void): Promise<GameCounts> {
    await this.stopThreads();
    let kept = 0;
    await this.ids.forEachGroup((_, games) => {
      kept++;
      for (const game of games.slice(1)) onDuplicate?.(game);
    }, signal);
    if (kept < this.passed) this.rejected.set('duplicate', this.passed - kept);
    const games_rejected = Object.fromEntries([...this.rejected].sort((a, b) => b[1] - a[1]));
    return { games_read: this.read, games_kept: kept, games_rejected };
  }

  async close(): Promise<void> {
    this.ids.close();
    await this.stopThreads();
  }

  private async stopThreads(): Promise<void> {
    await Promise.all(this.threads.splice(0).map((thread) => thread.stop()));
  }

  private count(results: Scanned<Product>[]): { id: string; product: Product }[] {
    return results.slice(0, this.maxGames - this.read).flatMap((result) => {
      this.read++;
      if (typeof result === 'string') {
        this.rejected.set(result, (this.rejected.get(result) ?? 0) + 1);
        return [];
      }
      this.ids.add(result.id, 0, this.passed++);
      return result;
    });
  }
}
