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
  let piece: T[] = [];
  let [count, total, pieceEnd] = [0, 0, pieceBytes];
  function* endPiece(): Generator<T[]> {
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
  function* endGroup(): Generator<T[]> {
    if (total > mostBytes) yield* takeStored();
    const rest = [...takeStored(), piece].flat();
    [piece, count, total, pieceEnd] = [[], 0, 0, pieceBytes];
    if (rest.length) yield rest;
  }
  try {
    for await (const batch of batches) {
      for (const item of batch) {
        piece.push(item);
        total += bytesOf(item);
        if (total >= pieceEnd) yield* endPiece();
        if (++count === items) yield* endGroup();
      }
    }
    yield* endGroup();
  } finally {
    file.close();
  }
}
