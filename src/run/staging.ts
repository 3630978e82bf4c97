import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ShardRecord } from '../dataset/shard.js';
import type { PendingShard } from '../dataset/write.js';
import { writeDurably } from '../io/durable.js';
import { fileStamp, listIfPresent, readIfPresent } from '../io/files.js';
import { seal, sha256OfFile, unseal } from '../io/hash.js';
import { guarded, type LockedFolder } from '../store/folder.js';

interface Receipt {
  run: string;
  shardRows: number;
  stamp: string | undefined;
  record: ShardRecord;
}

/** Shards written while the run goes on. Each can be made again from checkpoints, so any doubt just drops it. */
export class Staging {
  readonly folder: string;

  constructor(
    private readonly locked: LockedFolder,
    private readonly run: string,
    private readonly shardRows: number,
  ) {
    this.folder = join(locked.work, 'shards');
  }

  pathOf(split: string, index: number): string {
    return join(this.folder, `${split}-${index}.shard`);
  }

  /** Call once the shard itself is on disk. */
  async keep({ path, ...record }: PendingShard): Promise<void> {
    const receipt: Receipt = { run: this.run, shardRows: this.shardRows, stamp: fileStamp(path), record };
    await writeDurably(`${path}.receipt`, seal(receipt), guarded(this.locked));
  }

  /** For each split, its sound shards from the first on. None reaches past `before`, where a checkpoint is missing. */
  async load(before: number): Promise<Map<string, PendingShard[]>> {
    const names = await listIfPresent(this.folder);
    const bySplit = new Map<string, PendingShard[]>();
    const kept = new Set<string>();
    for (const split of names.flatMap((name) => /^(\w+)-0\.shard$/.exec(name)?.[1] ?? [])) {
      const shards: PendingShard[] = [];
      for (;;) {
        const shard = await this.loadOne(this.pathOf(split, shards.length));
        if (!shard || shard.end_row > before) break;
        shards.push(shard);
        kept.add(shard.path).add(`${shard.path}.receipt`);
      }
      bySplit.set(split, shards);
    }
    guarded(this.locked).guard?.();
    for (const path of names.map((name) => join(this.folder, name))) if (!kept.has(path)) await rm(path);
    return bySplit;
  }

  private async loadOne(path: string): Promise<PendingShard | undefined> {
    const receipt = unseal<Receipt>((await readIfPresent(`${path}.receipt`)) ?? '');
    const stamp = fileStamp(path);
    if (!stamp || receipt?.run !== this.run || receipt.shardRows !== this.shardRows) return undefined;
    const isSound = stamp === receipt.stamp || (await sha256OfFile(path)) === receipt.record.sha256;
    return isSound ? { ...receipt.record, path } : undefined;
  }
}
