// The shard writer's thread: turns checkpoints into shards, in plan order, and at the end into the dataset.
// It holds one checkpoint and one row group in memory.

import { gapsIn, type RowRange } from '../io/ranges.js';
import { type DatasetManifest, rangeOf } from '../store/manifest.js';
import { checkpointsOf } from './record.js';
import './wasm-flag.js';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Rejection } from '../dataset/rejections.js';
import type { LabelledRow } from '../dataset/row.js';
import type { ShardRecord } from '../dataset/summary.js';
import {
  batchOfLabelled,
  completeDataset,
  type DatasetOrigin,
  type PendingShard,
  type ShardBatch,
  writeShard,
} from '../dataset/write.js';
import { must } from '../errors.js';
import { makeFolder } from '../io/durable.js';
import { fileStamp, listIfPresent, readIfPresent } from '../io/files.js';
import { seal, sha256OfFile, unseal } from '../io/hash.js';
import { assertHeld } from '../io/lock.js';
import type { Column } from '../io/table/columns.js';
import { serve } from '../io/thread.js';
import { type LockedFolder, writeLocked } from '../store/write.js';
import { type Checkpoints, DamagedCheckpoint, REJECTED } from './checkpoint.js';

export interface ShardWriterSetup {
  locked: LockedFolder;
  origin: DatasetOrigin;
  extraColumns: Column[];
}

/** Written beside a full shard, so that a resumed run can keep that shard without reading its labels again. */
interface Receipt {
  run: string;
  shardRows: number;
  stamp: string | undefined;
  record: ShardRecord;
}

interface SplitState {
  shards: PendingShard[];
  /** The checkpoints with rows that are in no shard yet, and the number of those rows. */
  ranges: RowRange[];
  rows: number;
}

const splits = new Map<string, SplitState>();
let setup: ShardWriterSetup;
let checkpoints: Checkpoints;
/** Checkpoints that came before their turn, by their first rows, and the row whose turn it is. */
const waiting = new Map<number, RowRange>();
let nextRow: number;
let isDamaged = false;

const shardFolder = (): string => join(setup.locked.work, 'shards');
const shardPath = (split: string, number: number): string => join(shardFolder(), `${split}-${number}.shard`);
const firstUnwrittenRow = ({ shards }: SplitState): number => shards.at(-1)?.end_row ?? 0;

async function writeReceipt({ path, ...record }: PendingShard): Promise<void> {
  const receipt: Receipt = { run: checkpoints.run, shardRows: setup.origin.shard_rows, stamp: fileStamp(path), record };
  await writeLocked(setup.locked, `${path}.receipt`, seal(receipt));
}

/** Undefined if there is any doubt, since the shard can be made again from checkpoints. */
async function loadShard(path: string): Promise<PendingShard | undefined> {
  const receipt = unseal<Receipt>((await readIfPresent(`${path}.receipt`)) ?? '');
  const stamp = fileStamp(path);
  if (!stamp || receipt?.run !== checkpoints.run || receipt.shardRows !== setup.origin.shard_rows) return undefined;
  const isSound = stamp === receipt.stamp || (await sha256OfFile(path)) === receipt.record.sha256;
  return isSound ? { ...receipt.record, path } : undefined;
}

/** Keeps each split's sound shards, from its first on, that end before `firstGap`, and deletes the others. */
async function resume(firstGap: number): Promise<void> {
  const names = await listIfPresent(shardFolder());
  const kept = new Set<string>();
  for (const split of names.flatMap((name) => /^(\w+)-0\.shard$/.exec(name)?.[1] ?? [])) {
    const shards: PendingShard[] = [];
    for (;;) {
      const shard = await loadShard(shardPath(split, shards.length));
      if (!shard || shard.end_row > firstGap) break;
      shards.push(shard);
      kept.add(shard.path).add(`${shard.path}.receipt`);
    }
    splits.set(split, { shards, ranges: [], rows: 0 });
  }
  assertHeld(setup.locked.claim);
  for (const path of names.map((name) => join(shardFolder(), name))) if (!kept.has(path)) await rm(path);
}

function rowsFrom(first: number, range: RowRange, split: string): LabelledRow[] {
  return checkpoints.readLabelled(range, split).filter(({ row }) => row.index >= first);
}

async function writeNextShard(split: string, state: SplitState): Promise<PendingShard> {
  const { locked, origin, extraColumns } = setup;
  const layout = { recipe: origin.recipe, extraColumns };
  const first = firstUnwrittenRow(state);
  function* batches(): Generator<ShardBatch> {
    for (let left = Math.min(origin.shard_rows, state.rows); left > 0; ) {
      const labelled = rowsFrom(first, must(state.ranges[0]), split);
      if (labelled.length <= left) state.ranges.shift();
      yield batchOfLabelled(labelled.slice(0, left), layout);
      left -= labelled.length;
    }
  }
  // Made only now: a work folder with anything in it but no run record counts as somebody else's.
  await makeFolder(shardFolder());
  const shard = await writeShard(locked, shardPath(split, state.shards.length), layout, batches());
  state.shards.push(shard);
  state.rows -= shard.rows;
  return shard;
}

/** Writes every shard that this checkpoint fills. */
async function takeIn(range: RowRange): Promise<void> {
  for (const { split, rows, last } of checkpoints.readHeader(range).sections) {
    const state = splits.get(split) ?? { shards: [], ranges: [], rows: 0 };
    splits.set(split, state);
    const first = firstUnwrittenRow(state);
    if (last < first) continue;
    state.ranges.push(range);
    state.rows += range.first < first ? rowsFrom(first, range, split).length : rows;
    while (split !== REJECTED && state.rows >= setup.origin.shard_rows)
      await writeReceipt(await writeNextShard(split, state));
  }
}

async function add(ranges: RowRange[]): Promise<void> {
  for (const range of ranges) waiting.set(range.first, range);
  for (let range = waiting.get(nextRow); range; range = waiting.get(nextRow)) {
    waiting.delete(nextRow);
    nextRow = range.end;
    await takeIn(range);
  }
}

/** Writes each split's last, shorter shard, and then the dataset. */
async function complete(): Promise<DatasetManifest> {
  for (const [split, state] of splits) if (split !== REJECTED && state.rows) await writeNextShard(split, state);
  const rejected = splits.get(REJECTED);
  function* rejections(): Generator<Rejection[]> {
    for (const range of rejected?.ranges ?? []) yield checkpoints.readRejections(range);
  }
  const { locked, origin, extraColumns } = setup;
  const contents = { origin, extraColumns, rejectedRows: rejected?.rows ?? 0, rejections: rejections() };
  return completeDataset(
    locked,
    contents,
    [...splits.values()].flatMap(({ shards }) => shards),
  );
}

/** Once a checkpoint has proved damaged, nothing more is written. The run then starts over with a new writer. */
async function unlessDamaged<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return isDamaged ? undefined : await work();
  } catch (error) {
    if (!(error instanceof DamagedCheckpoint)) throw error;
    isDamaged = true;
    return undefined;
  }
}

const api = {
  start(given: ShardWriterSetup, saved: RowRange[]): Promise<void> {
    setup = given;
    checkpoints = checkpointsOf(given.locked.folder, given.origin);
    const whole = rangeOf(given.origin);
    nextRow = whole.first;
    return resume(gapsIn(whole, saved)[0]?.first ?? whole.end);
  },
  add: (ranges: RowRange[]) => unlessDamaged(() => add(ranges)),
  complete: () => unlessDamaged(complete),
};

export type ShardWriterApi = typeof api;

serve(api);
