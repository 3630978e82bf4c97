import { makeData, RecordBatch, Schema, Struct, Table, tableToIPC } from 'apache-arrow';
import type { RecordBatch as WasmBatch } from 'parquet-wasm/node';
import { must } from '../errors.js';
import { buildData } from './arrow-build.js';
import { toArrowFields } from './arrow-types.js';
import { regroup } from './batches.js';
import { type Cell, type Column, rowBytes } from './columns.js';
import { parquet } from './parquet-wasm.js';

/** Part of the file format: other sizes give other bytes. */
const ROW_GROUP_ROWS = 2048;
/** 0.1.0 wrote whole row groups up to about this size, and crashed beyond it. */
const LARGE_GROUPS = { mostBytes: 512 << 20, pieceBytes: 16 << 20 };
/** The writer joins pieces into row groups of this encoded size. It never cuts a group that it is given whole. */
const JOINED_PIECES_BYTES = 64 << 20;
/** One key only: parquet-wasm writes several in random order. */
export const METADATA_KEY = 'gen_policy';

export interface ParquetLayout<Row> {
  columns: readonly Column[];
  metadata: unknown;
  rowGroupRows?: number;
  cell(row: Row, column: number): Cell;
  /** For rows of which only some cells can be large. By default all are measured. */
  bytesOf?(row: Row): number;
}

/** The `cell` of a layout whose rows are arrays. */
export const cellAt = (row: Cell[], column: number): Cell => row[column] ?? null;

function toWasmBatch<Row>(schema: Schema, layout: ParquetLayout<Row>, rows: Row[]): WasmBatch {
  const children = layout.columns.map(({ type }, column) =>
    buildData(
      type,
      rows.map((row) => layout.cell(row, column)),
    ),
  );
  const data = makeData({ type: new Struct(schema.fields), length: rows.length, nullCount: 0, children });
  const table = parquet.Table.fromIPCStream(tableToIPC(new Table(new RecordBatch(schema, data)), 'stream'));
  const batch = must(table.recordBatch(0));
  table.free();
  return batch;
}

/** Encodes one or more rows as zstd Parquet. Equal rows give equal bytes, however they were batched. */
export async function* encodeParquet<Row>(
  layout: ParquetLayout<Row>,
  batches: AsyncIterable<Row[]> | Iterable<Row[]>,
): AsyncGenerator<Uint8Array> {
  const { rowGroupRows = ROW_GROUP_ROWS } = layout;
  const metadata = new Map([[METADATA_KEY, JSON.stringify(layout.metadata)]]);
  const schema = new Schema(toArrowFields(layout.columns), metadata);
  const properties = new parquet.WriterPropertiesBuilder()
    .setCompression(parquet.Compression.ZSTD)
    .setMaxRowGroupSize(rowGroupRows)
    .setMaxRowGroupBytes(JOINED_PIECES_BYTES)
    .setStatisticsEnabled(parquet.EnabledStatistics.Chunk)
    .setKeyValueMetadata(metadata)
    .build();
  const {
    columns,
    bytesOf = (row) =>
      rowBytes(
        columns,
        columns.map((_, column) => layout.cell(row, column)),
      ),
  } = layout;
  const groups = regroup(batches, { items: rowGroupRows, ...LARGE_GROUPS, bytesOf });
  const failures: unknown[] = [];
  const source = new ReadableStream<WasmBatch>(
    {
      async pull(controller): Promise<void> {
        try {
          const group = await groups.next();
          if (!group.done) return controller.enqueue(toWasmBatch(schema, layout, group.value));
        } catch (error) {
          // An error that passes through WebAssembly loses its type, so end the stream and throw it afterwards.
          failures.push(error);
        }
        controller.close();
      },
    },
    { highWaterMark: 0 },
  );
  try {
    yield* (await parquet.transformParquetStream(source, properties)) as ReadableStream<Uint8Array>;
  } catch (error) {
    failures.push(error);
  }
  if (failures.length) throw failures[0];
}
