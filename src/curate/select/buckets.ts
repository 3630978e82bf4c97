// A bucket sort on disk, for rows that change their order. A bucket is a file with one stretch of one new shard,
// small enough to be sorted in memory.

import { appendFileSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { isSystemError, must, RunError } from '../../errors.js';

/** A row in a bucket is its new `plan_index`, the length of its bytes, and its bytes. */
const HEAD_BYTES = 8;
/** For all buckets together. */
const BUFFER_BYTES = 32 << 20;
const MOST_BUFFERED_BYTES = 1 << 20;

export interface Bucket {
  path: string;
  split: number;
  /** The least new `plan_index` in it. */
  first: number;
  rows: number;
}

/** Packed rows, each with its new `plan_index` and split. */
export interface NumberedRows {
  bytes: Uint8Array;
  starts: Uint32Array;
  indices: number[];
  splits: number[];
}

interface BufferedBucket extends Bucket {
  buffer: Buffer;
  used: number;
}

export class BucketWriter {
  private readonly bySplit: BufferedBucket[][] = [];

  /** The buckets of a split are in order. */
  constructor(buckets: readonly Bucket[]) {
    const size = Math.min(MOST_BUFFERED_BYTES, Math.ceil(BUFFER_BYTES / buckets.length));
    for (const bucket of buckets) {
      this.bySplit[bucket.split] ??= [];
      this.bySplit[bucket.split]?.push({ ...bucket, buffer: Buffer.allocUnsafeSlow(size), used: 0 });
    }
  }

  add({ bytes, starts, indices, splits }: NumberedRows): void {
    for (const [at, index] of indices.entries()) {
      const bucket = this.bucketOf(must(splits[at]), index);
      const row = bytes.subarray(starts[at], starts[at + 1]);
      const size = HEAD_BYTES + row.length;
      if (bucket.used + size > bucket.buffer.length) flush(bucket);
      const buffer = size > bucket.buffer.length ? Buffer.allocUnsafe(size) : bucket.buffer;
      buffer.writeUInt32LE(index, bucket.used);
      buffer.writeUInt32LE(row.length, bucket.used + 4);
      buffer.set(row, bucket.used + HEAD_BYTES);
      if (buffer === bucket.buffer) bucket.used += size;
      else append(bucket.path, buffer);
    }
  }

  end(): void {
    for (const bucket of this.bySplit.splice(0).flat()) flush(bucket);
  }

  private bucketOf(split: number, index: number): BufferedBucket {
    const buckets = must(this.bySplit[split]);
    let [low, high] = [0, buckets.length];
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if (must(buckets[middle]).first <= index) low = middle;
      else high = middle;
    }
    return must(buckets[low]);
  }
}

function append(path: string, bytes: Uint8Array): void {
  try {
    appendFileSync(path, bytes);
  } catch (error) {
    if (isSystemError(error)) error.path ??= path;
    throw error;
  }
}

function flush(bucket: BufferedBucket): void {
  if (bucket.used) append(bucket.path, bucket.buffer.subarray(0, bucket.used));
  bucket.used = 0;
}

/** Reads a bucket and frees its disk. `starts` has its rows in their new order. */
export async function takeBucket({ path, rows }: Bucket): Promise<{ bytes: Buffer; starts: number[] }> {
  const bytes = await readFile(path);
  await rm(path);
  const heads: number[] = [];
  for (let at = 0; at < bytes.length; at += HEAD_BYTES + bytes.readUInt32LE(at + 4)) heads.push(at);
  if (heads.length !== rows) throw new RunError(`${path} was changed by something else. Run the command again.`);
  heads.sort((a, b) => bytes.readUInt32LE(a) - bytes.readUInt32LE(b));
  return { bytes, starts: heads.map((at) => at + HEAD_BYTES) };
}
