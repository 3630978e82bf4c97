import { type FileHandle, open } from 'node:fs/promises';
import { type Field, tableFromIPC } from 'apache-arrow';
import type { ParquetFile, RecordBatch } from 'parquet-wasm/node';
import { ExpectedError, InputError, isSystemError, messageOf, must } from '../errors.js';
import { printable } from '../text.js';
import { readCells } from './arrow-read.js';
import { fromArrowType } from './arrow-types.js';
import type { Column, ColumnBatch } from './columns.js';
import { guardedRead, parquet } from './parquet-wasm.js';

/** Small enough that V8 frees a batch of labelled rows while it is still young, which keeps the heap small. */
const BATCH_ROWS = 512;

interface ReadOptions {
  /** Which columns to give, in this order; all that can be carried by default. */
  columns?: readonly string[];
  firstRow?: number;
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

class ParquetReader {
  readonly columns: Column[] = [];
  /** Columns of a type that we cannot carry, such as an interval. */
  readonly unsupported: { name: string; type: string }[] = [];
  readonly metadata: Map<string, string>;
  readonly rows: number;
  private readonly groupRows: number[] = [];

  private constructor(
    private readonly path: string,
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
    for (const group of footer.rowGroups()) {
      this.groupRows.push(group.numRows());
      group.free();
    }
    footer.free();
    this.rows = this.groupRows.reduce((sum, rows) => sum + rows, 0);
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

  /** Holds one compressed row group in memory at a time. */
  async *batches({ columns, firstRow = 0 }: ReadOptions = {}): AsyncGenerator<ColumnBatch> {
    const names = columns ?? this.columns.map((column) => column.name);
    // parquet-wasm reads a dot in a name as a path into a struct.
    const projection = names.some((name) => name.includes('.')) ? undefined : [...names];
    let skip = firstRow;
    try {
      for (const [group, rows] of this.groupRows.entries()) {
        if (skip >= rows) {
          skip -= rows;
          continue;
        }
        const stream = await guardedRead(() =>
          this.file.stream({ rowGroups: [group], batchSize: BATCH_ROWS, columns: projection }),
        );
        for await (const batch of guardedBatches(stream)) {
          if (this.readErrors.length) throw this.readErrors[0];
          const { numRows } = batch;
          if (skip >= numRows) batch.free();
          else {
            const table = tableFromIPC(batch.intoIPCStream());
            const cells = names.map((name) => readCells(must(table.getChild(name)?.data[0])));
            yield skip ? cells.map((column) => column.slice(skip)) : cells;
          }
          skip = Math.max(0, skip - numRows);
        }
      }
    } catch (error) {
      throw unreadable(this.path, this.readErrors[0] ?? error);
    }
  }

  async close(): Promise<void> {
    this.file.free();
    await this.handle.close();
  }
}

export type ParquetInfo = Pick<ParquetReader, 'columns' | 'unsupported' | 'metadata' | 'rows'>;

export async function inspectParquet(path: string): Promise<ParquetInfo> {
  const reader = await ParquetReader.open(path);
  await reader.close();
  const { columns, unsupported, metadata, rows } = reader;
  return { columns, unsupported, metadata, rows };
}

export async function* readParquet(path: string, options?: ReadOptions): AsyncGenerator<ColumnBatch> {
  const reader = await ParquetReader.open(path);
  try {
    yield* reader.batches(options);
  } finally {
    await reader.close();
  }
}
