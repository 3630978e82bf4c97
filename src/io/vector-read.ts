// Vectors to cells and numbers. Arrow's own getters round timestamps, and are slow when nested.

import { isAscii } from 'node:buffer';
import { must } from '../errors.js';
import { type Cell, cellBytes, floatCell, integerCell, LIST_ITEM_BYTES } from './columns.js';
import { bitAt, isNull, joinSpans, startOf, type Vector } from './vector.js';

type Reader = (row: number) => Cell;

/** V8 copies a substring shorter than this. A longer one points into its source, and would keep the batch in memory. */
const V8_SLICE_LENGTH = 13;

export const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

function textReader({ values, offsets, length }: Vector): Reader {
  const [bytes, starts] = [bytesOf(must(values)), must(offsets)];
  if (bytes.length >= V8_SLICE_LENGTH * length || !isAscii(bytes))
    return (row) => bytes.toString('utf8', starts[row], starts[row + 1]);
  const text = bytes.toString('latin1');
  return (row) => text.slice(starts[row], starts[row + 1]);
}

function structReader({ children }: Vector, names: string[]): Reader {
  const fields = must(children).map(cellsOf);
  const blank = Object.fromEntries(names.map((name) => [name, null]));
  return (row) => {
    const struct: Record<string, Cell> = { ...blank };
    for (let field = 0; field < names.length; field++) struct[names[field] as string] = fields[field]?.[row] as Cell;
    return struct;
  };
}

function int64Reader(values: BigInt64Array | BigUint64Array): Reader {
  const words = new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
  // Most values are small, and a BigInt costs an allocation.
  return (row) => {
    const low = words[2 * row] as number;
    return low >= 0 && words[2 * row + 1] === 0 ? low : integerCell(values[row] as bigint);
  };
}

function valueReader(vector: Vector): Reader {
  const { type, values } = vector;
  switch (type.kind) {
    case 'null':
      return () => null;
    case 'bool':
      return (row) => bitAt(values as Uint8Array, row) === 1;
    case 'string':
      return textReader(vector);
    case 'binary':
    case 'decimal':
      return (row) => bytesOf(must(values).subarray(startOf(vector, row), startOf(vector, row + 1))).toString('base64');
    case 'list': {
      const items = cellsOf(must(vector.children?.[0]));
      return (row) => items.slice(startOf(vector, row), startOf(vector, row + 1));
    }
    case 'struct':
      return structReader(
        vector,
        type.fields.map(({ name }) => name),
      );
    case 'float':
      return (row) => floatCell(values?.[row] as number);
    default:
      return type.bits === 64 ? int64Reader(values as BigInt64Array) : (row) => values?.[row] as number;
  }
}

/** For a vector of which only some cells are wanted. */
export function cellReader(vector: Vector): Reader {
  const [read, { validity }] = [valueReader(vector), vector];
  return validity ? (row) => (bitAt(validity, row) ? read(row) : null) : read;
}

export function cellsOf(vector: Vector): Cell[] {
  const read = cellReader(vector);
  const cells = new Array<Cell>(vector.length);
  for (let row = 0; row < cells.length; row++) cells[row] = read(row);
  return cells;
}

/** One cell of a nested vector, without reading the others. */
export const cellOf = (vector: Vector, row: number): Cell =>
  cellReader(joinSpans([{ vector, from: row, to: row + 1 }]))(0);

/** Each cell as `Number` reads it, and a null as `ifNull`. */
export function numbersOf(vector: Vector, ifNull: number): Float64Array {
  const { type, length, values, validity } = vector;
  const numbers = new Float64Array(length);
  if (type.kind === 'float' || (type.kind === 'int' && type.bits < 64))
    numbers.set((values as Float64Array).subarray(0, length));
  else if (type.kind === 'bool') for (let row = 0; row < length; row++) numbers[row] = bitAt(values as Uint8Array, row);
  else return Float64Array.from(cellsOf(vector), (cell) => Number(cell ?? ifNull));
  if (validity) for (let row = 0; row < length; row++) if (!bitAt(validity, row)) numbers[row] = ifNull;
  return numbers;
}

/** Each cell's `cellBytes`. Only texts are read for it. */
function sizesOf(vector: Vector): Float64Array {
  const { type, length, children = [] } = vector;
  const sizes = new Float64Array(length).fill(8);
  if (type.kind === 'string' || type.kind === 'binary') {
    const read = cellReader(vector);
    for (let row = 0; row < length; row++) sizes[row] = cellBytes(type, read(row));
  }
  for (const inner of children.map(sizesOf)) {
    const overhead = type.kind === 'list' ? LIST_ITEM_BYTES : 0;
    for (let row = 0; row < length; row++) {
      if (isNull(vector, row)) continue;
      for (let at = startOf(vector, row), end = startOf(vector, row + 1); at < end; at++)
        (sizes[row] as number) += overhead + (inner[at] as number);
    }
  }
  return sizes;
}

/** Adds each cell's `cellBytes` to its row's. */
export function addCellBytes(rowBytes: number[], vector: Vector): void {
  const sizes = sizesOf(vector);
  for (let row = 0; row < rowBytes.length; row++) (rowBytes[row] as number) += sizes[row] as number;
}
