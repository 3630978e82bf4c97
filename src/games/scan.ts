import { must } from '../errors.js';
import { usableResources } from '../io/resources.js';
import { KeySpill } from '../io/spill.js';
import { Thread } from '../io/thread.js';
import type { GameBatch } from './game.js';

/**
 * Batches in flight. Each is sent with the sampler's thresholds of that moment, which decide what it counts,
 * so this must not vary with the number of workers.
 */
const WINDOW = 12;
/** The main thread does all the decompressing, and cannot keep more workers busy. */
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

  /** `onDuplicate` gets each game whose id was seen before, as its number among the games that passed. */
  async result(signal: AbortSignal, onDuplicate?: (game: number) => void): Promise<GameCounts> {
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
