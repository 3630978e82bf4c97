// Cells to vectors. Filling the buffers directly is several times as fast as Arrow's builders.

import type { Cell, ColumnType } from './columns.js';
import { newBits, setBit, type Values, type Vector, type VectorParts, vectorFrom } from './vector.js';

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
