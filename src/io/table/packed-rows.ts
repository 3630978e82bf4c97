// Vectors to rows of bytes and back, so that rows can be put into buckets and reordered without becoming objects.
// The bytes last only as long as one command, and are no file format.

import type { ColumnType } from './columns.js';
import { bitAt, newBits, setBit, startOf, type Values, type Vector, vectorFrom } from './vector.js';
import { bytesOf, vectorOf } from './vector-cells.js';

/** A length takes one byte, or this byte and four more. */
const LONG = 255;

/** Grows, and is zero beyond what has been written. */
class Bytes {
  array = Buffer.alloc(1024);
  length = 0;

  reserve(total: number): Buffer {
    if (total <= this.array.length) return this.array;
    const larger = Buffer.alloc(2 * total);
    larger.set(this.array);
    this.array = larger;
    return larger;
  }
}

/** In bytes. A boolean is packed as one. */
const widthOf = ({ values }: Vector): number => values?.BYTES_PER_ELEMENT ?? 0;

class Packer {
  private readonly bytes: Uint8Array | undefined;
  private readonly width: number;
  private readonly children: Packer[];

  constructor(private readonly vector: Vector) {
    this.bytes = vector.values && bytesOf(vector.values);
    this.width = widthOf(vector);
    this.children = (vector.children ?? []).map((child) => new Packer(child));
  }

  /** Whether there is a validity and then its bits, the lengths, the values, and then each child's part. */
  pack(from: number, to: number, out: Bytes): void {
    const { vector, bytes, width } = this;
    const { validity, offsets } = vector;
    const start = startOf(vector, from);
    const end = startOf(vector, to);
    let at = out.length;
    const array = out.reserve(at + 1 + 6 * (to - from) + width * (end - start));
    array[at++] = validity ? 1 : 0;
    if (validity) for (let row = from; row < to; row++) array[at++] = bitAt(validity, row);
    for (let row = from; offsets && row < to; row++) {
      const length = (offsets[row + 1] as number) - (offsets[row] as number);
      array[at++] = Math.min(length, LONG);
      if (length >= LONG) at = array.writeUInt32LE(length, at);
    }
    if (bytes && vector.type.kind === 'bool') for (let row = from; row < to; row++) array[at++] = bitAt(bytes, row);
    else if (bytes) for (let place = width * start; place < width * end; place++) array[at++] = bytes[place] as number;
    out.length = at;
    for (const child of this.children) child.pack(start, end, out);
  }
}

/** Row `n` lies from `starts[n]` up to `starts[n + 1]`. */
export function packRows(vectors: readonly Vector[], rows: number): { bytes: Uint8Array; starts: Uint32Array } {
  const packers = vectors.map((vector) => new Packer(vector));
  const [out, starts] = [new Bytes(), new Uint32Array(rows + 1)];
  for (let row = 0; row < rows; row++) {
    for (const packer of packers) packer.pack(row, row + 1, out);
    starts[row + 1] = out.length;
  }
  // A copy, since a view would take its whole buffer to another thread.
  return { bytes: new Uint8Array(out.array.subarray(0, out.length)), starts };
}

class Unpacker {
  private length = 0;
  private hasNull = false;
  private readonly nulls = new Bytes();
  private readonly values = new Bytes();
  private readonly offsets: number[] = [0];
  private readonly width: number;
  private readonly children: Unpacker[];

  /** `shape` is an empty vector of the type. */
  constructor(private readonly shape: Vector) {
    this.width = widthOf(shape);
    this.children = (shape.children ?? []).map((child) => new Unpacker(child));
  }

  /** Adds `count` rows, and returns where their bytes end. */
  unpack(bytes: Buffer, start: number, count: number): number {
    const { shape, length, offsets, values } = this;
    let at = start;
    if (bytes[at++]) {
      const nulls = this.nulls.reserve(((length + count) >> 3) + 1);
      for (let row = 0; row < count; row++) if (!bytes[at++]) setBit(nulls, length + row);
      this.hasNull = true;
    }
    let inner = shape.offsets ? 0 : startOf(shape, count);
    for (let row = 0, before = offsets[length] as number; shape.offsets && row < count; row++) {
      const short = bytes[at++] as number;
      inner += short < LONG ? short : bytes.readUInt32LE(at);
      if (short === LONG) at += 4;
      offsets.push(before + inner);
    }
    if (shape.type.kind === 'bool') {
      const bits = values.reserve(((length + count) >> 3) + 1);
      for (let row = 0; row < count; row++) if (bytes[at++]) setBit(bits, length + row);
    } else {
      const end = values.length + this.width * inner;
      const array = values.reserve(end);
      for (let place = values.length; place < end; place++) array[place] = bytes[at++] as number;
      values.length = end;
    }
    this.length += count;
    for (const child of this.children) at = child.unpack(bytes, at, inner);
    return at;
  }

  vector(): Vector {
    const { shape, length } = this;
    return vectorFrom(shape.type, length, {
      validity: this.hasNull ? newBits(length).map((_, at) => ~(this.nulls.array[at] ?? 0)) : undefined,
      offsets: shape.offsets && Int32Array.from(this.offsets),
      values: shape.values && this.typedValues(shape.values),
      children: shape.children && this.children.map((child) => child.vector()),
    });
  }

  private typedValues(like: Values): Values {
    const { array, length } = this.values;
    if (this.shape.type.kind === 'bool') return newBits(this.length).map((_, at) => array[at] ?? 0);
    const { buffer } = new Uint8Array(array.subarray(0, length));
    // A Buffer's own constructor is deprecated.
    return new ((like instanceof Uint8Array ? Uint8Array : like.constructor) as Uint8ArrayConstructor)(buffer);
  }
}

/** The rows that begin at `starts`, in that order. */
export function unpackRows(types: readonly ColumnType[], bytes: Buffer, starts: Iterable<number>): Vector[] {
  const unpackers = types.map((type) => new Unpacker(vectorOf(type, [])));
  for (let at of starts) for (const unpacker of unpackers) at = unpacker.unpack(bytes, at, 1);
  return unpackers.map((unpacker) => unpacker.vector());
}
