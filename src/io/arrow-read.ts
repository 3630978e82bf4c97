import { isAscii } from 'node:buffer';
import { type Data, DataType, Type, Vector } from 'apache-arrow';
import { must } from '../errors.js';
import { type Cell, floatCell, integerCell } from './columns.js';

/** V8 copies a substring shorter than this. A longer one points into its source, and would keep the batch in memory. */
const V8_SLICE_LENGTH = 13;

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

function offsetsOf(data: Data): ArrayLike<number> {
  const offsets: Int32Array | BigInt64Array = data.valueOffsets;
  return offsets instanceof BigInt64Array ? Array.from(offsets, Number) : offsets;
}

function rangeReader(data: Data, read: (start: number, end: number) => Cell): (row: number) => Cell {
  const offsets = offsetsOf(data);
  return (row) => read(offsets[row] as number, offsets[row + 1] as number);
}

function textReader(data: Data): (row: number) => Cell {
  const bytes = bytesOf(data.values);
  if (bytes.length >= V8_SLICE_LENGTH * data.length || !isAscii(bytes)) {
    return rangeReader(data, (start, end) => bytes.toString('utf8', start, end));
  }
  const text = bytes.toString('latin1');
  return rangeReader(data, (start, end) => text.slice(start, end));
}

function readStructs(data: Data): Cell[] {
  const names = data.type.children.map((field: { name: string }) => field.name);
  const blank = Object.fromEntries(names.map((name: string) => [name, null]));
  const structs: Record<string, Cell>[] = Array.from({ length: data.length }, () => ({ ...blank }));
  data.children.forEach((child, index) => {
    const name = must(names[index]);
    const cells = readCells(child);
    for (let row = 0; row < structs.length; row++) (structs[row] as Record<string, Cell>)[name] = cells[row] as Cell;
  });
  return structs;
}

function cellReader(data: Data): (row: number) => Cell {
  const { type, values } = data;
  if (DataType.isDictionary(type)) {
    const entries = must(data.dictionary).data.flatMap(readCells);
    return (row) => entries[Number(values[row])] ?? null;
  }
  switch (type.typeId) {
    case Type.Null:
      return () => null;
    case Type.Bool:
      return (row) => ((values[row >> 3] >> (row & 7)) & 1) === 1;
    case Type.Utf8:
    case Type.LargeUtf8:
      return textReader(data);
    case Type.Binary:
    case Type.LargeBinary:
      return rangeReader(data, (start, end) => bytesOf(values).toString('base64', start, end));
    case Type.Utf8View:
    case Type.BinaryView:
    case Type.FixedSizeBinary: {
      const vector = new Vector([data]);
      return (row) => (type.typeId === Type.Utf8View ? vector.get(row) : bytesOf(vector.get(row)).toString('base64'));
    }
    case Type.Decimal:
      return (row) => bytesOf(values.subarray(row * data.stride, (row + 1) * data.stride)).toString('base64');
    case Type.List:
    case Type.LargeList:
    case Type.Map: {
      const items = readCells(must(data.children[0]));
      return rangeReader(data, (start, end) => items.slice(start, end));
    }
    case Type.FixedSizeList: {
      const items = readCells(must(data.children[0]));
      return (row) => items.slice(row * data.stride, (row + 1) * data.stride);
    }
    case Type.Struct: {
      const structs = readStructs(data);
      return (row) => structs[row] as Cell;
    }
    case Type.Float:
      return (row) => floatCell(values[row]);
    default:
      return values.BYTES_PER_ELEMENT === 8 ? (row) => integerCell(values[row]) : (row) => values[row];
  }
}

/** Reads the raw buffers of an unsliced array, because Arrow's own getters round timestamps and are slow when nested. */
export function readCells(data: Data): Cell[] {
  const read = cellReader(data);
  const validity = data.nullCount > 0 && data.nullBitmap?.length ? data.nullBitmap : undefined;
  const cells = new Array<Cell>(data.length);
  for (let row = 0; row < cells.length; row++) {
    cells[row] = validity && !(((validity[row >> 3] as number) >> (row & 7)) & 1) ? null : read(row);
  }
  return cells;
}
