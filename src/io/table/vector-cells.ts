// Cells to vectors and back. Arrow's own builders and getters are several times slower, and round timestamps.

import { isAscii } from 'node:buffer';
import { must } from '../../errors.js';
import {
  type Cell,
  type ColumnType,
  cellBytes,
  cellValues,
  floatCell,
  integerCell,
  isHeldAsBits,
  LIST_ITEM_BYTES,
} from './columns.js';
import {
  bitAt,
  isNull,
  itemsOf,
  joinSpans,
  newBits,
  setBit,
  startOf,
  type Values,
  type Vector,
  type VectorParts,
  vectorFrom,
} from './vector.js';

const SIGNED = { 8: Int8Array, 16: Int16Array, 32: Int32Array };
const UNSIGNED = { 8: Uint8Array, 16: Uint16Array, 32: Uint32Array };
const FLOATS = { 16: Uint16Array, 32: Float32Array, 64: Float64Array };

/** Joining is the quick way to encode many short texts, but it doubles their memory. */
const MAX_JOINED_CHARS = 16 << 20;

function bitmap(cells: readonly Cell[], clear: Cell): Uint8Array {
  const bits = newBits(cells.length);
  for (let row = 0; row < cells.length; row++) if (cells[row] !== clear) setBit(bits, row);
  return bits;
}

function byteParts(cells: readonly Cell[], encoding: 'utf8' | 'base64'): VectorParts {
  const texts = cells.map((cell) => (cell ?? '') as string);
  const isShort = encoding === 'utf8' && texts.reduce((sum, text) => sum + text.length, 0) <= MAX_JOINED_CHARS;
  const joined = isShort ? texts.join('') : '';
  const isAscii = isShort && Buffer.byteLength(joined) === joined.length;
  const pieces = isAscii ? texts : texts.map((text) => Buffer.from(text, encoding));
  const offsets = new Int32Array(cells.length + 1);
  let end = 0;
  for (let row = 0; row < pieces.length; row++) {
    end += (pieces[row] as string | Buffer).length;
    offsets[row + 1] = end;
  }
  const values = isAscii ? Buffer.from(joined, 'latin1') : Buffer.concat(pieces as Buffer[]);
  return { offsets, values };
}

function listParts(cells: readonly Cell[], type: Extract<ColumnType, { kind: 'list' }>): VectorParts {
  const offsets = new Int32Array(cells.length + 1);
  const filler = new Array<Cell>(type.size ?? 0).fill(null);
  const items: Cell[] = [];
  for (let row = 0; row < cells.length; row++) {
    for (const item of (cells[row] ?? filler) as Cell[]) items.push(item);
    offsets[row + 1] = items.length;
  }
  const children = [vectorOf(type.item, items)];
  return type.size === undefined ? { offsets, children } : { children };
}

function int64Values(cells: readonly Cell[], signed: boolean): Values {
  const values = signed ? new BigInt64Array(cells.length) : new BigUint64Array(cells.length);
  const words = new Uint32Array(values.buffer);
  for (let row = 0; row < cells.length; row++) {
    const cell = (cells[row] ?? 0) as number | string;
    // Most values are small, and a BigInt costs an allocation.
    if (typeof cell === 'number' && cell >>> 0 === cell) words[2 * row] = cell;
    else values[row] = BigInt(cell);
  }
  return values;
}

function numberValues(cells: readonly Cell[], values: Exclude<Values, BigInt64Array | BigUint64Array>): Values {
  for (let row = 0; row < cells.length; row++) values[row] = Number(cells[row]);
  return values;
}

function partsOf(type: ColumnType, cells: readonly Cell[]): VectorParts {
  switch (type.kind) {
    case 'null':
      return {};
    case 'bool':
      return { values: bitmap(cells, false) };
    case 'string':
    case 'binary':
      return byteParts(cells, type.kind === 'string' ? 'utf8' : 'base64');
    case 'list':
      return listParts(cells, type);
    case 'struct':
      return {
        children: type.fields.map(({ name, type: fieldType }) =>
          vectorOf(
            fieldType,
            cells.map((cell) => (cell as Record<string, Cell> | null)?.[name] ?? null),
          ),
        ),
      };
    case 'decimal': {
      const bytes = Buffer.alloc((cells.length * type.bits) / 8);
      for (const [row, cell] of cells.entries()) bytes.write((cell ?? '') as string, (row * type.bits) / 8, 'base64');
      return { values: new Uint32Array(bytes.buffer) };
    }
    case 'float':
      return { values: numberValues(cells, new FLOATS[type.bits](cells.length)) };
    default: {
      const signed = type.kind !== 'int' || type.signed;
      if (type.bits === 64) return { values: int64Values(cells, signed) };
      return { values: numberValues(cells, new (signed ? SIGNED : UNSIGNED)[type.bits](cells.length)) };
    }
  }
}

export function vectorOf(type: ColumnType, cells: readonly Cell[]): Vector {
  const validity = type.kind !== 'null' && cells.includes(null) ? bitmap(cells, null) : undefined;
  return vectorFrom(type, cells.length, { validity, ...partsOf(type, cells) });
}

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

/** As `cellsOf`, but decimals and half floats become numbers. Use `cellsOf` to copy a column unchanged. */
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
