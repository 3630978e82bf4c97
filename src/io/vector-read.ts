// Vectors to cells and numbers. Arrow's own getters round timestamps, and are slow when nested.

import { isAscii } from 'node:buffer';
import { must } from '../errors.js';
import { cellValues, isHeldAsBits } from './cell-values.js';
import { type Cell, cellBytes, floatCell, integerCell, LIST_ITEM_BYTES } from './columns.js';
import { bitAt, isNull, itemsOf, joinSpans, startOf, type Vector } from './vector.js';

/** V8 copies a substring shorter than this. A longer one points into its source, and would keep the batch in memory. */
const V8_SLICE_LENGTH = 13;

export const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

function textCells({ values, offsets, length }: Vector): Cell[] {
  const [bytes, starts] = [bytesOf(must(values)), must(offsets)];
  const cells = new Array<Cell>(length);
  const text = bytes.length < V8_SLICE_LENGTH * length && isAscii(bytes) ? bytes.toString('latin1') : undefined;
  for (let row = 0; row < length; row++) {
    const [start, end] = [starts[row], starts[row + 1]];
    cells[row] = text === undefined ? bytes.toString('utf8', start, end) : text.slice(start, end);
  }
  return cells;
}

function structCells({ children, length }: Vector, names: string[]): Cell[] {
  const fields = must(children).map(cellsOf);
  const blank = Object.fromEntries(names.map((name) => [name, null]));
  const cells = new Array<Cell>(length);
  for (let row = 0; row < length; row++) {
    const struct: Record<string, Cell> = { ...blank };
    for (let field = 0; field < names.length; field++) struct[names[field] as string] = fields[field]?.[row] as Cell;
    cells[row] = struct;
  }
  return cells;
}

function int64Cells(values: BigInt64Array | BigUint64Array, length: number): Cell[] {
  const words = new Int32Array(values.buffer, values.byteOffset, 2 * length);
  const cells = new Array<Cell>(length);
  for (let row = 0; row < length; row++) {
    const low = words[2 * row] as number;
    // Most values are small, and a BigInt costs an allocation.
    cells[row] = low >= 0 && words[2 * row + 1] === 0 ? low : integerCell(values[row] as bigint);
  }
  return cells;
}

/** The rows that are null get any value. Loops do the work, since V8 would compile a callback again for each batch. */
function valueCells(vector: Vector): Cell[] {
  const { type, values, length } = vector;
  if (type.kind === 'string') return textCells(vector);
  if (type.kind === 'struct')
    return structCells(
      vector,
      type.fields.map(({ name }) => name),
    );
  if (values instanceof BigInt64Array || values instanceof BigUint64Array) return int64Cells(values, length);
  const cells = new Array<Cell>(length).fill(null);
  if (type.kind === 'list') {
    const items = cellsOf(itemsOf(vector));
    for (let row = 0; row < length; row++) cells[row] = items.slice(startOf(vector, row), startOf(vector, row + 1));
  } else if (type.kind === 'binary' || type.kind === 'decimal') {
    for (let row = 0; row < length; row++)
      cells[row] = bytesOf(must(values).subarray(startOf(vector, row), startOf(vector, row + 1))).toString('base64');
  } else if (type.kind === 'bool') {
    for (let row = 0; row < length; row++) cells[row] = bitAt(values as Uint8Array, row) === 1;
  } else if (values) {
    for (let row = 0; row < length; row++) cells[row] = floatCell(values[row] as number);
  }
  return cells;
}

export function cellsOf(vector: Vector): Cell[] {
  const [cells, { validity }] = [valueCells(vector), vector];
  if (validity) for (let row = 0; row < cells.length; row++) if (!bitAt(validity, row)) cells[row] = null;
  return cells;
}

/** For cells that are read, and not carried along. */
export const valuesOf = (vector: Vector): Cell[] => cellValues(vector.type, cellsOf(vector));

/** One of `valuesOf`, without reading the others. */
export const valueAt = (vector: Vector, row: number): Cell =>
  valuesOf(joinSpans([{ vector, from: row, to: row + 1 }]))[0] ?? null;

/** Each cell as `Number` reads it, and a null as `ifNull`. */
export function numbersOf(vector: Vector, ifNull: number): Float64Array {
  const { type, length, values, validity } = vector;
  const numbers = new Float64Array(length);
  if ((type.kind === 'float' && !isHeldAsBits(type)) || (type.kind === 'int' && type.bits < 64))
    numbers.set((values as Float64Array).subarray(0, length));
  else if (type.kind === 'bool') for (let row = 0; row < length; row++) numbers[row] = bitAt(values as Uint8Array, row);
  else return Float64Array.from(valuesOf(vector), (cell) => Number(cell ?? ifNull));
  if (validity) for (let row = 0; row < length; row++) if (!bitAt(validity, row)) numbers[row] = ifNull;
  return numbers;
}

/** Each cell's `cellBytes`. Only texts are read for it. */
function sizesOf(vector: Vector): Float64Array {
  const { type, length, children = [] } = vector;
  const sizes = new Float64Array(length).fill(8);
  if (type.kind === 'string' || type.kind === 'binary') {
    const cells = cellsOf(vector);
    for (let row = 0; row < length; row++) sizes[row] = cellBytes(type, cells[row]);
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
