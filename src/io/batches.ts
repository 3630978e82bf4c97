import { deserialize, serialize } from 'node:v8';
import { ScratchFile } from './scratch.js';

export type Batches<T> = AsyncIterable<T[]> | Iterable<T[]>;

export interface Grouping<T> {
  items: number;
  /** A group of `items` that is larger than this comes in pieces instead. */
  mostBytes: number;
  pieceBytes: number;
  bytesOf(item: T): number;
  /** For items that refer to more than their own data: the same items, fit to be stored. */
  detach?(piece: T[]): T[];
}

/** The same items in groups, which depend on the items alone. While a large group grows, its pieces wait on disk. */
export async function* regroup<T>(batches: Batches<T>, grouping: Grouping<T>): AsyncGenerator<T[]> {
  const { items, mostBytes, pieceBytes, bytesOf } = grouping;
  const file = new ScratchFile();
  let stored: number[] = [];
  function* takeStored(): Generator<T[]> {
    let position = 0;
    for (const length of stored) {
      const bytes = Buffer.allocUnsafe(length);
      file.read(bytes, position);
      position += length;
      yield deserialize(bytes);
    }
    stored = [];
    file.close();
  }
  try {
    for await (const group of cutInto(batches, items)) {
      let piece: T[] = [];
      let [total, pieceEnd] = [0, pieceBytes];
      for await (const batch of group) {
        for (const item of batch) {
          piece.push(item);
          total += bytesOf(item);
          if (total < pieceEnd) continue;
          if (total > mostBytes) {
            yield* takeStored();
            yield piece;
          } else {
            const bytes = serialize(grouping.detach?.(piece) ?? piece);
            file.append(bytes);
            stored.push(bytes.length);
          }
          [piece, pieceEnd] = [[], total + pieceBytes];
        }
      }
      if (total > mostBytes) yield* takeStored();
      const rest = [...takeStored(), piece].flat();
      if (rest.length) yield rest;
    }
  } finally {
    file.close();
  }
}

/** Cuts a stream into consecutive streams of `size` items. Each must be read to its end before the next is taken. */
async function* cutInto<T>(batches: Batches<T>, size: number): AsyncGenerator<AsyncGenerator<T[]>> {
  const source = Symbol.asyncIterator in batches ? batches[Symbol.asyncIterator]() : batches[Symbol.iterator]();
  let held: T[] = [];
  async function hasMore(): Promise<boolean> {
    while (!held.length) {
      const next = await source.next();
      if (next.done) return false;
      held = [...next.value];
    }
    return true;
  }
  async function* piece(): AsyncGenerator<T[]> {
    for (let left = size; left > 0 && (await hasMore()); ) {
      const batch = held.splice(0, left);
      left -= batch.length;
      yield batch;
    }
  }
  try {
    while (await hasMore()) yield piece();
  } finally {
    await source.return?.();
  }
}
