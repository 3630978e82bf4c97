import { type FileHandle, open } from 'node:fs/promises';
import { type Field, tableFromIPC } from 'apache-arrow';
import type { ParquetFile, ReaderOptions, RecordBatch } from 'parquet-wasm/node';
import { ExpectedError, InputError, isSystemError, messageOf, must } from '../../errors.js';
import { printable } from '../../text.js';
import { fromArrowType, vectorsFromIpc } from './arrow.js';
import type { Column, ColumnBatch } from './columns.js';
import {
  batchRows,
  describeGroup,
  type GroupSlice,
  longTexts,
  projectionOf,
  type RowGroup,
  refuseLargeGroup,
  type Selection,
  slicesOf,
} from './parquet-groups.js';
import { guardedRead, parquet } from './parquet-wasm.js';
import type { Vector } from './vector.js';
import { cellsOf } from './vector-cells.js';

const PROBE_ROWS = 8;

/** Consecutive rows, with a vector for each selected column. */
export interface ParquetBatch {
  length: number;
  /** In memory. */
  bytes: number;
  vectors: Vector[];
}

/** The part of a Blob that parquet-wasm uses. Node's own `openAsBlob` gets sizes above 4 GiB wrong. */
function asBlob(file: FileHandle, size: number, onError: (error: unknown) => void): Blob {
  const slice = (start: number, end: number) => ({
    arrayBuffer: async (): Promise<ArrayBuffer> => {
      const bytes = new Uint8Array(Math.max(0, Math.min(end, size) - start));
      // parquet-wasm panics on a rejected read. So it gets zeros, and we throw the error ourselves afterwards.
      await file.read(bytes, 0, bytes.length, start).catch(onError);
      return bytes.buffer;
    },
  });
  return { size, slice } as unknown as Blob;
}

function unreadable(path: string, error: unknown): unknown {
  if (error instanceof ExpectedError || isSystemError(error)) return error;
  return new InputError(
    `${path} is damaged, cut short or not Parquet (${printable(messageOf(error))}). Copy or write it again.`,
  );
}

async function* guardedBatches(stream: ReadableStream<RecordBatch>): AsyncGenerator<RecordBatch> {
  const reader = stream.getReader();
  const read = (): ReturnType<typeof reader.read> => guardedRead(() => reader.read());
  let isSuspended = false;
  try {
    for (let next = await read(); !next.done; next = await read()) {
      isSuspended = true;
      yield next.value;
      isSuspended = false;
    }
  } finally {
    // Frees the row group when the caller stops early; after a panic the stream would not answer.
    if (isSuspended) await reader.cancel();
  }
}

export class ParquetReader {
  readonly columns: Column[] = [];
  /** Columns of a type that we cannot carry, such as an interval. */
  readonly unsupported: { name: string; type: string }[] = [];
  readonly metadata: Map<string, string>;
  readonly rows: number;
  readonly groups: RowGroup[];

  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
    private readonly file: ParquetFile,
    private readonly readErrors: unknown[],
  ) {
    const { schema } = tableFromIPC(file.schema().intoIPCStream());
    for (const field of schema.fields as Field[]) {
      const type = fromArrowType(field.type);
      if (type) this.columns.push({ name: field.name, type });
      else this.unsupported.push({ name: field.name, type: String(field.type) });
    }
    this.metadata = schema.metadata;
    const footer = file.metadata();
    this.groups = footer.rowGroups().map(describeGroup);
    footer.free();
    this.rows = this.groups.reduce((sum, { rows }) => sum + rows, 0);
  }

  static async open(path: string): Promise<ParquetReader> {
    const handle = await open(path, 'r');
    const readErrors: unknown[] = [];
    try {
      const { size } = await handle.stat();
      const { buffer: tail } = await handle.read(Buffer.alloc(8), 0, 8, Math.max(0, size - 8));
      if (tail.toString('latin1', 4) !== 'PAR1' || tail.readUInt32LE() + 12 > size) throw new Error('no footer');
      const file = await guardedRead(() =>
        parquet.ParquetFile.fromFile(asBlob(handle, size, (error) => readErrors.push(error))),
      );
      return new ParquetReader(path, handle, file, readErrors);
    } catch (error) {
      await handle.close();
      throw unreadable(path, readErrors[0] ?? error);
    }
  }

  /** Holds the selected part of the compressed row group in memory. */
  async *batches({ group: number, from, to }: GroupSlice, selection: Selection): AsyncGenerator<ParquetBatch> {
    const group = must(this.groups[number]);
    refuseLargeGroup(this.path, group, selection);
    try {
      const batchSize = batchRows(group, selection, await this.probeRowBytes(group, selection));
      const rows = to - from < group.rows ? { offset: from, limit: to - from } : {};
      const columns = projectionOf(group, selection);
      for await (const batch of this.stream({ rowGroups: [number], batchSize, columns, ...rows })) {
        if (this.readErrors.length) throw this.readErrors[0];
        const { numRows: length } = batch;
        const ipc = batch.intoIPCStream();
        yield { length, bytes: ipc.length, vectors: vectorsFromIpc(ipc, selection.columns) };
      }
    } catch (error) {
      throw unreadable(this.path, this.readErrors[0] ?? error);
    }
  }

  async close(): Promise<void> {
    this.file.free();
    await this.handle.close();
  }

  private async *stream(options: ReaderOptions): AsyncGenerator<RecordBatch> {
    yield* guardedBatches(await guardedRead(() => this.file.stream(options)));
  }

  /** The size of a group's first few rows, where the footer may understate it. */
  private async probeRowBytes(group: RowGroup, selection: Selection): Promise<number> {
    const doubtful = longTexts(group, selection, this.columns);
    const probe = { rowGroups: [group.number], limit: PROBE_ROWS, columns: projectionOf(group, doubtful) };
    let rowBytes = 0;
    for await (const batch of doubtful.columns.length ? this.stream(probe) : []) {
      const { numRows } = batch;
      rowBytes = batch.intoIPCStream().length / numRows;
    }
    return rowBytes;
  }
}

export type ParquetInfo = Pick<ParquetReader, 'columns' | 'unsupported' | 'metadata' | 'rows' | 'groups'>;

export async function inspectParquet(path: string): Promise<ParquetInfo> {
  const reader = await ParquetReader.open(path);
  await reader.close();
  const { columns, unsupported, metadata, rows, groups } = reader;
  return { columns, unsupported, metadata, rows, groups };
}

/** The cells of these columns, in this order; by default of all that can be carried. */
export async function* readParquet(
  path: string,
  { columns, firstRow, read = cellsOf }: { columns?: readonly string[]; firstRow?: number; read?: typeof cellsOf } = {},
): AsyncGenerator<ColumnBatch> {
  const reader = await ParquetReader.open(path);
  try {
    const selection = { columns: columns ?? reader.columns.map(({ name }) => name) };
    for (const group of reader.groups) refuseLargeGroup(path, group, selection);
    for (const slice of slicesOf(reader.groups, firstRow))
      for await (const { vectors } of reader.batches(slice, selection)) yield vectors.map(read);
  } finally {
    await reader.close();
  }
}
