import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { makeRow } from '../dataset/row.js';
import { type RowWithBuild, type ShardLayout, writeShard } from '../dataset/shard.js';
import { finishDataset, type Origin, type PendingShard } from '../dataset/write.js';
import { must } from '../errors.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import type { RowRange } from '../plan-row.js';
import { guarded, type LockedFolder } from '../store/folder.js';
import { type Manifest, REJECTED_FILE } from '../store/manifest.js';
import { Checkpoints, REJECTED } from './checkpoint.js';
import { Staging } from './staging.js';

export interface AssemblerSetup {
  locked: LockedFolder;
  checkpoints: Pick<Checkpoints, 'folder' | 'run'>;
  layout: ShardLayout;
  shardRows: number;
}

/** The rows of one split that are in checkpoints but not yet in a shard. */
interface Backlog {
  shards: PendingShard[];
  ranges: RowRange[];
  rows: number;
}

const stagedEnd = ({ shards }: Backlog): number => shards.at(-1)?.end_row ?? 0;

/** Turns checkpoints, given in plan order, into shards. It holds one checkpoint and one row group in memory. */
export class Assembler {
  private readonly checkpoints: Checkpoints;
  private readonly staging: Staging;
  private readonly backlogs = new Map<string, Backlog>();

  constructor(private readonly setup: AssemblerSetup) {
    this.checkpoints = new Checkpoints(setup.checkpoints.folder, setup.checkpoints.run);
    this.staging = new Staging(setup.locked, setup.checkpoints.run, setup.shardRows);
  }

  /** Takes up the shards of an earlier attempt, whose checkpoints are whole up to `firstGap`. */
  async resume(firstGap: number): Promise<void> {
    for (const [split, shards] of await this.staging.load(firstGap))
      this.backlogs.set(split, { shards, ranges: [], rows: 0 });
  }

  /** Writes every shard that these checkpoints fill. */
  async add(ranges: RowRange[]): Promise<void> {
    for (const range of ranges) {
      for (const { split, rows, last } of this.checkpoints.readHeader(range).sections) {
        const backlog = this.backlogs.get(split) ?? { shards: [], ranges: [], rows: 0 };
        this.backlogs.set(split, backlog);
        const from = stagedEnd(backlog);
        if (last < from) continue;
        backlog.ranges.push(range);
        backlog.rows +=
          range.first < from
            ? this.checkpoints.readLabelled(range, split).filter(({ row }) => row.index >= from).length
            : rows;
        while (split !== REJECTED && backlog.rows >= this.setup.shardRows) {
          await this.staging.keep(await this.stage(split, backlog));
        }
      }
    }
  }

  async finish(origin: Omit<Origin, 'rejected_rows' | 'rejected_sha256'>): Promise<Manifest> {
    const { locked, layout } = this.setup;
    for (const [split, backlog] of this.backlogs)
      if (split !== REJECTED && backlog.rows) await this.stage(split, backlog);
    const pending = [...this.backlogs.values()].flatMap(({ shards }) => shards);
    const dataset = {
      origin: { ...origin, ...(await this.writeRejections()) },
      extraColumns: layout.extraColumns,
      pending,
    };
    return finishDataset(locked.folder, dataset, guarded(locked));
  }

  private async stage(split: string, backlog: Backlog): Promise<PendingShard> {
    const { layout, locked, shardRows } = this.setup;
    const { checkpoints } = this;
    const from = stagedEnd(backlog);
    async function* rows(): AsyncGenerator<RowWithBuild[]> {
      for (let left = Math.min(shardRows, backlog.rows); left > 0; ) {
        const fresh = checkpoints.readLabelled(must(backlog.ranges[0]), split).filter(({ row }) => row.index >= from);
        if (fresh.length <= left) backlog.ranges.shift();
        yield fresh
          .slice(0, left)
          .map(({ row, label, build }) => ({ row: makeRow(row, label, build.engine_id, layout.recipe), build }));
        left -= fresh.length;
      }
    }
    // Not before there is a checkpoint: until the run's record is written, any other entry makes the folder foreign.
    await makeFolder(this.staging.folder);
    const path = this.staging.pathOf(split, backlog.shards.length);
    const shard = { ...(await writeShard(path, layout, rows(), guarded(locked))), path };
    backlog.shards.push(shard);
    backlog.rows -= shard.rows;
    return shard;
  }

  private async writeRejections(): Promise<Pick<Origin, 'rejected_rows' | 'rejected_sha256'>> {
    const { checkpoints } = this;
    const path = join(this.setup.locked.folder, REJECTED_FILE);
    const backlog = this.backlogs.get(REJECTED);
    if (!backlog) {
      await rm(path, { force: true });
      return { rejected_rows: 0 };
    }
    async function* lines(): AsyncGenerator<string> {
      for (const range of must(backlog).ranges) {
        yield checkpoints
          .readRejections(range)
          .reduce((text, rejection) => `${text}${JSON.stringify(rejection)}\n`, '');
      }
    }
    const { sha256 } = await writeDurably(path, lines(), guarded(this.setup.locked));
    return { rejected_rows: backlog.rows, rejected_sha256: sha256 };
  }
}
