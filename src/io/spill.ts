import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { must } from '../errors.js';
import { ScratchFile } from './scratch.js';

const PARTITIONS = 256;
/** Three words of hash, a tag and a row number. */
const RECORD_WORDS = 5;
const BLOCK_WORDS = 1024 * RECORD_WORDS;

interface Partition {
  block: Uint32Array;
  used: number;
  spilledAt: number[];
}

/** The entries added under one key, in the order of their adding. The arrays are reused between visits. */
export type GroupVisitor = (tags: readonly number[], rows: readonly number[]) => void;

function word(digest: string, at: number): number {
  return (
    digest.charCodeAt(at) |
    (digest.charCodeAt(at + 1) << 8) |
    (digest.charCodeAt(at + 2) << 16) |
    (digest.charCodeAt(at + 3) << 24)
  );
}

/** Chains the records that share a hash, through an open-addressed table, and visits each chain. */
function visitGroups(records: Uint32Array, visit: GroupVisitor): void {
  const count = records.length / RECORD_WORDS;
  const mask = 2 ** Math.ceil(Math.log2(2 * count + 1)) - 1;
  const heads = new Int32Array(mask + 1).fill(-1);
  const next = new Int32Array(count);
  const field = (record: number, offset: number): number => records[record * RECORD_WORDS + offset] as number;
  const sameKey = (a: number, b: number): boolean =>
    field(a, 0) === field(b, 0) && field(a, 1) === field(b, 1) && field(a, 2) === field(b, 2);
  for (let record = count - 1; record >= 0; record--) {
    let slot = field(record, 0) & mask;
    while (heads[slot] !== -1 && !sameKey(heads[slot] as number, record)) slot = (slot + 1) & mask;
    next[record] = heads[slot] as number;
    heads[slot] = record;
  }
  const tags: number[] = [];
  const rows: number[] = [];
  for (const head of heads) {
    if (head === -1) continue;
    tags.length = rows.length = 0;
    for (let record = head; record !== -1; record = next[record] as number) {
      tags.push(field(record, 3));
      rows.push(field(record, 4));
    }
    visit(tags, rows);
  }
}

/** Groups entries by key on disk, by a 104-bit hash, holding only 1/256 of them in memory at a time. */
export class KeySpill {
  private readonly file = new ScratchFile();
  private readonly partitions = new Map<number, Partition>();

  add(key: string, tag: number, row: number): void {
    const digest = hash('sha256', key, 'binary');
    const index = digest.charCodeAt(12) % PARTITIONS;
    let partition = this.partitions.get(index);
    if (!partition) {
      partition = { block: new Uint32Array(BLOCK_WORDS), used: 0, spilledAt: [] };
      this.partitions.set(index, partition);
    }
    const { block, used } = partition;
    block[used] = word(digest, 0);
    block[used + 1] = word(digest, 4);
    block[used + 2] = word(digest, 8);
    block[used + 3] = tag;
    block[used + 4] = row;
    partition.used = (used + RECORD_WORDS) % BLOCK_WORDS;
    if (partition.used === 0) partition.spilledAt.push(this.file.append(new Uint8Array(block.buffer)));
  }

  /** Visits each distinct key once. */
  async forEachGroup(visit: GroupVisitor, signal?: AbortSignal): Promise<void> {
    for (const { block, used, spilledAt } of this.partitions.values()) {
      const records = new Uint32Array(spilledAt.length * BLOCK_WORDS + used);
      for (let index = 0; index < spilledAt.length; index++) {
        this.file.read(
          new Uint8Array(records.buffer, index * block.byteLength, block.byteLength),
          must(spilledAt[index]),
        );
      }
      records.set(block.subarray(0, used), spilledAt.length * BLOCK_WORDS);
      visitGroups(records, visit);
      // Lets signals and heartbeats through.
      await setImmediate();
      signal?.throwIfAborted();
    }
  }

  close(): void {
    this.file.close();
    this.partitions.clear();
  }
}

/** Numbers names in order of first use, for a spill's tags. */
export class Numbering {
  readonly names: string[] = [];
  private readonly numbers = new Map<string, number>();

  numberOf(name: string): number {
    let number = this.numbers.get(name);
    if (number === undefined) {
      number = this.names.push(name) - 1;
      this.numbers.set(name, number);
    }
    return number;
  }

  nameOf(number: number | undefined): string {
    return must(this.names[must(number)]);
  }
}
