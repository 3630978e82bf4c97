// Groups and counts more keys than fit in memory, by spilling their hashes to disk.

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

/** The tags and rows added under one key, in order. The arrays are reused between visits. */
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

/** Groups rows by key on disk, by a 104-bit hash, holding only 1/256 of them in memory at a time. */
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

export interface SharedKeys {
  /** Keys that occur in more than one group. */
  count: number;
  /** The shared key that occurs first: its rows and their groups. */
  example?: { rows: [number, number]; groups: [string, string] };
}

/** Counts distinct keys (games, positions) per group (split, phase), in bounded memory. */
export class DistinctCounter {
  private readonly spill = new KeySpill();
  private readonly groups = new Numbering();
  private lastKey: string | undefined;
  private lastGroup: string | undefined;

  add(key: string, group: string, row: number): void {
    if (key === this.lastKey && group === this.lastGroup) return;
    this.lastKey = key;
    this.lastGroup = group;
    this.spill.add(key, this.groups.numberOf(group), row);
  }

  async count(signal?: AbortSignal): Promise<{ total: number; distinct: Map<string, number>; overlap: SharedKeys }> {
    const counts = this.groups.names.map(() => 0);
    const overlap: SharedKeys = { count: 0 };
    let total = 0;
    await this.spill.forEachGroup((tags, rows) => {
      total++;
      const other = tags.findIndex((tag) => tag !== tags[0]);
      for (const tag of other < 0 ? [tags[0] as number] : new Set(tags)) counts[tag] = (counts[tag] ?? 0) + 1;
      if (other < 0) return;
      overlap.count++;
      const pair: [number, number] = [rows[0] as number, rows[other] as number];
      if (overlap.example && overlap.example.rows[0] <= pair[0]) return;
      overlap.example = { rows: pair, groups: [this.groups.nameOf(tags[0]), this.groups.nameOf(tags[other])] };
    }, signal);
    return { total, distinct: new Map(this.groups.names.map((name, tag) => [name, counts[tag] ?? 0])), overlap };
  }

  close(): void {
    this.spill.close();
  }
}

export function describeOverlap({ example }: SharedKeys, place = 'plan_index'): string {
  if (!example) return '';
  const { rows, groups } = example;
  return `the first at ${place} ${rows[0]} (${groups[0]}) and ${rows[1]} (${groups[1]})`;
}
