// Vectors to and from Arrow's IPC format, which is how they enter and leave parquet-wasm.

import {
  Vector as ArrowVector,
  Data,
  DataType,
  makeData,
  RecordBatch,
  Schema,
  Struct,
  Table,
  Type,
  tableFromIPC,
  tableToIPC,
} from 'apache-arrow';
import { must } from '../errors.js';
import { fromArrowType, toArrowFields, toArrowType } from './arrow-types.js';
import type { Cell, Column, ColumnType } from './columns.js';
import type { Vector } from './vector.js';
import { vectorOf } from './vector-build.js';
import { bytesOf, cellsOf } from './vector-read.js';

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
