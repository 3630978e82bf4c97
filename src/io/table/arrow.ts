// Vectors and their types to and from Arrow's IPC format, which is how they enter and leave parquet-wasm.

import * as arrow from 'apache-arrow';
import {
  Vector as ArrowVector,
  Data,
  makeData,
  RecordBatch,
  Schema,
  Struct,
  Table,
  tableFromIPC,
  tableToIPC,
} from 'apache-arrow';
import { must } from '../../errors.js';
import type { Cell, Column, ColumnType } from './columns.js';
import type { Vector } from './vector.js';
import { bytesOf, cellsOf, vectorOf } from './vector-cells.js';

const { DataType, Type } = arrow;
const FLOAT_BITS = [16, 32, 64] as const;

function fromArrowFields(fields: arrow.Field[]): Column[] | undefined {
  const columns = fields.map(({ name, type }) => ({ name, type: fromArrowType(type) }));
  return columns.every((column): column is Column => column.type !== undefined) ? columns : undefined;
}

/**
 * Undefined for a type that we cannot carry. Types that `datasets` cannot load become the closest that it can:
 * dictionaries are decoded, a map is a list of key and value, views and fixed-size binary are plain.
 */
export function fromArrowType(type: arrow.DataType): ColumnType | undefined {
  if (DataType.isDictionary(type)) return fromArrowType(type.dictionary);
  if (DataType.isInt(type)) return { kind: 'int', bits: type.bitWidth, signed: type.isSigned };
  if (DataType.isFloat(type)) return { kind: 'float', bits: FLOAT_BITS[type.precision] };
  if (DataType.isDate(type)) return { kind: 'date', bits: type.unit === arrow.DateUnit.DAY ? 32 : 64, unit: type.unit };
  if (DataType.isTime(type)) return { kind: 'time', bits: type.bitWidth, unit: type.unit };
  if (DataType.isDuration(type)) return { kind: 'duration', bits: 64, unit: type.unit };
  if (DataType.isTimestamp(type)) return { kind: 'timestamp', bits: 64, unit: type.unit, zone: type.timezone ?? null };
  if (DataType.isDecimal(type) && type.bitWidth >= 128) {
    return { kind: 'decimal', bits: type.bitWidth, precision: type.precision, scale: type.scale };
  }
  if (DataType.isStruct(type)) {
    const fields = fromArrowFields(type.children);
    return fields && { kind: 'struct', fields };
  }
  switch (type.typeId) {
    case Type.Null:
      return { kind: 'null' };
    case Type.Bool:
      return { kind: 'bool' };
    case Type.Utf8:
    case Type.Utf8View:
      return { kind: 'string' };
    case Type.LargeUtf8:
      return { kind: 'string', large: true };
    case Type.Binary:
    case Type.BinaryView:
    case Type.FixedSizeBinary:
      return { kind: 'binary' };
    case Type.LargeBinary:
      return { kind: 'binary', large: true };
    case Type.List:
    case Type.Map:
    case Type.LargeList:
    case Type.FixedSizeList: {
      const item = fromArrowType(must(type.children[0]).type);
      if (!item) return undefined;
      if (DataType.isFixedSizeList(type)) return { kind: 'list', item, size: type.listSize };
      return type.typeId === Type.LargeList ? { kind: 'list', item, large: true } : { kind: 'list', item };
    }
    default:
      return undefined;
  }
}

export function toArrowFields(columns: readonly Column[]): arrow.Field[] {
  return columns.map(({ name, type }) => new arrow.Field(name, toArrowType(type), true));
}

export function toArrowType(type: ColumnType): arrow.DataType {
  switch (type.kind) {
    case 'null':
      return new arrow.Null();
    case 'bool':
      return new arrow.Bool();
    case 'string':
      return type.large ? new arrow.LargeUtf8() : new arrow.Utf8();
    case 'binary':
      return type.large ? new arrow.LargeBinary() : new arrow.Binary();
    case 'int':
      return new arrow.Int(type.signed, type.bits);
    case 'float':
      return new arrow.Float(FLOAT_BITS.indexOf(type.bits));
    case 'decimal':
      return new arrow.Decimal(type.scale, type.precision, type.bits);
    case 'date':
      return new arrow.Date_(type.unit);
    case 'time':
      return new arrow.Time(type.unit, type.bits);
    case 'duration':
      return new arrow.Duration(type.unit);
    case 'timestamp':
      return new arrow.Timestamp(type.unit, type.zone);
    case 'struct':
      return new arrow.Struct(toArrowFields(type.fields));
    case 'list': {
      const item = new arrow.Field('item', toArrowType(type.item), true);
      if (type.size !== undefined) return new arrow.FixedSizeList(type.size, item);
      return type.large ? new arrow.LargeList(item) : new arrow.List(item);
    }
  }
}

/** The cells of a type whose layout a vector does not have. */
function irregularCells(data: Data, type: ColumnType): Cell[] | undefined {
  if (DataType.isDictionary(data.type)) {
    const entries = must(data.dictionary).data.flatMap((part) => cellsOf(fromData(part, type)));
    return Array.from({ length: data.length }, (_, row) =>
      data.getValid(row) ? (entries[Number(data.values[row])] ?? null) : null,
    );
  }
  if (![Type.Utf8View, Type.BinaryView, Type.FixedSizeBinary].includes(data.typeId)) return undefined;
  return Array.from(new ArrowVector([data]), (value) =>
    value === null || type.kind === 'string' ? value : bytesOf(value).toString('base64'),
  );
}

/** `data` is unsliced, and is not copied. */
function fromData(data: Data, type: ColumnType): Vector {
  const cells = irregularCells(data, type);
  if (cells) return vectorOf(type, cells);
  const offsets: Int32Array | BigInt64Array | undefined = data.valueOffsets;
  const inner = type.kind === 'struct' ? type.fields.map((field) => field.type) : type.kind === 'list' && [type.item];
  return {
    type,
    length: data.length,
    validity: data.nullCount > 0 && data.nullBitmap?.length ? data.nullBitmap : undefined,
    offsets: offsets instanceof BigInt64Array ? Int32Array.from(offsets, Number) : offsets,
    values: data.values,
    children: inner ? inner.map((childType, at) => fromData(must(data.children[at]), childType)) : undefined,
  };
}

/** The named columns of a stream of one batch. */
export function vectorsFromIpc(ipc: Uint8Array, names: readonly string[]): Vector[] {
  const table = tableFromIPC(ipc);
  return names.map((name) => {
    const data = must(table.getChild(name)?.data[0]);
    return fromData(data, must(fromArrowType(data.type)));
  });
}

function toData({ type, length, validity, offsets, values, children }: Vector): Data {
  const wide = offsets && 'large' in type ? BigInt64Array.from(offsets, BigInt) : offsets;
  const buffers = [wide, values, validity ?? new Uint8Array(0)] as ConstructorParameters<typeof Data>[4];
  // Given -1, Arrow counts the nulls itself.
  const nulls = type.kind === 'null' ? length : validity ? -1 : 0;
  return new Data(toArrowType(type), 0, length, nulls, buffers, children?.map(toData));
}

export function ipcEncoder(
  columns: readonly Column[],
  metadata: Map<string, string>,
): (vectors: readonly Vector[]) => Uint8Array {
  const schema = new Schema(toArrowFields(columns), metadata);
  return (vectors) => {
    const { length } = must(vectors[0]);
    const data = makeData({ type: new Struct(schema.fields), length, nullCount: 0, children: vectors.map(toData) });
    return tableToIPC(new Table(new RecordBatch(schema, data)), 'stream');
  };
}
