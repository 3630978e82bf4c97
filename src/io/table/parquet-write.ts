// Rows or vectors to zstd Parquet. Equal rows give equal bytes, however they were batched.

import type { RecordBatch as WasmBatch } from 'parquet-wasm/node';
import { must } from '../../errors.js';
import { type Batches, regroup } from '../batches.js';
import { ipcEncoder } from './arrow.js';
import { type Cell, type Column, rowBytes } from './columns.js';
import { parquet } from './parquet-wasm.js';
import { joinSpans, type Vector } from './vector.js';
import { addCellBytes, vectorOf } from './vector-cells.js';

/** Part of the file format: other sizes give other bytes. */
const ROW_GROUP_ROWS = 2048;
/** Also part of the format. A larger row group would not fit parquet-wasm's memory whole. */
const MOST_GROUP_BYTES = 512 << 20;
const PIECE_BYTES = 16 << 20;
/** The writer joins pieces into row groups of this encoded size. It never cuts a group that it is given whole. */
const JOINED_PIECES_BYTES = 64 << 20;
/** One key only: parquet-wasm writes several in random order. */
export const METADATA_KEY = 'gen_policy';

export interface ParquetLayout {
  columns: readonly Column[];
  metadata: unknown;
  rowGroupRows?: number;
  /** A row group that is larger, by `rowBytes`, is encoded in pieces. */
  mostGroupBytes?: number;
}

/** Consecutive rows, with a vector for each column of the layout. */
export interface VectorBatch {
  vectors: Vector[];
  /** The size of each row, by which very large rows are grouped. */
  rowBytes: number[];
}

export function vectorBatch(vectors: Vector[]): VectorBatch {
  const sizes = new Array<number>(must(vectors[0]).length).fill(0);
  for (const vector of vectors) addCellBytes(sizes, vector);
  return { vectors, rowBytes: sizes };
}

function groupingOf(layout: ParquetLayout): { items: number; mostBytes: number; pieceBytes: number } {
  const { rowGroupRows = ROW_GROUP_ROWS, mostGroupBytes = MOST_GROUP_BYTES } = layout;
  return { items: rowGroupRows, mostBytes: mostGroupBytes, pieceBytes: PIECE_BYTES };
}

async function* encodeGroups<Row>(
  layout: ParquetLayout,
  groups: AsyncGenerator<Row[]>,
  vectorsOf: (group: Row[]) => Vector[],
): AsyncGenerator<Uint8Array> {
  const { rowGroupRows = ROW_GROUP_ROWS } = layout;
  const metadata = new Map([[METADATA_KEY, JSON.stringify(layout.metadata)]]);
  const ipcOf = ipcEncoder(layout.columns, metadata);
  function toWasmBatch(group: Row[]): WasmBatch {
    const table = parquet.Table.fromIPCStream(ipcOf(vectorsOf(group)));
    const batch = must(table.recordBatch(0));
    table.free();
    return batch;
  }
  const properties = new parquet.WriterPropertiesBuilder()
    .setCompression(parquet.Compression.ZSTD)
    .setMaxRowGroupSize(rowGroupRows)
    .setMaxRowGroupBytes(JOINED_PIECES_BYTES)
    .setStatisticsEnabled(parquet.EnabledStatistics.Chunk)
    .setKeyValueMetadata(metadata)
    .build();
  const failures: unknown[] = [];
  const source = new ReadableStream<WasmBatch>(
    {
      async pull(controller): Promise<void> {
        try {
          const group = await groups.next();
          if (!group.done) return controller.enqueue(toWasmBatch(group.value));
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

/** The `cell` of a layout whose rows are arrays. */
export const cellAt = (row: Cell[], column: number): Cell => row[column] ?? null;

/** Encodes one or more rows. */
export function encodeParquet<Row>(
  layout: ParquetLayout & { cell(row: Row, column: number): Cell },
  batches: Batches<Row>,
): AsyncGenerator<Uint8Array> {
  const { columns, cell } = layout;
  const bytesOf = (row: Row): number =>
    rowBytes(
      columns,
      columns.map((_, column) => cell(row, column)),
    );
  return encodeGroups(layout, regroup(batches, { ...groupingOf(layout), bytesOf }), (rows) =>
    columns.map(({ type }, column) =>
      vectorOf(
        type,
        rows.map((row) => cell(row, column)),
      ),
    ),
  );
}

interface RowOfBatch {
  batch: VectorBatch;
  at: number;
}

const rowsOf = (batch: VectorBatch): RowOfBatch[] => batch.rowBytes.map((_, at) => ({ batch, at }));
const bytesOfRow = ({ batch, at }: RowOfBatch): number => must(batch.rowBytes[at]);

function joinRows(rows: RowOfBatch[]): Vector[] {
  const spans: (RowOfBatch & { end: number })[] = [];
  for (const { batch, at } of rows) {
    const last = spans.at(-1);
    if (last?.batch === batch && last.end === at) last.end++;
    else spans.push({ batch, at, end: at + 1 });
  }
  return must(rows[0]).batch.vectors.map((_, column) =>
    joinSpans(spans.map(({ batch, at, end }) => ({ vector: must(batch.vectors[column]), from: at, to: end }))),
  );
}

/** Gives the bytes that `encodeParquet` gives for the same rows. */
export function encodeVectors(
  layout: ParquetLayout,
  batches: AsyncIterable<VectorBatch> | Iterable<VectorBatch>,
): AsyncGenerator<Uint8Array> {
  async function* rows(): AsyncGenerator<RowOfBatch[]> {
    for await (const batch of batches) yield rowsOf(batch);
  }
  const detach = (piece: RowOfBatch[]): RowOfBatch[] =>
    rowsOf({ vectors: joinRows(piece), rowBytes: piece.map(bytesOfRow) });
  return encodeGroups(layout, regroup(rows(), { ...groupingOf(layout), bytesOf: bytesOfRow, detach }), joinRows);
}
