import { type FileHandle, open } from 'node:fs/promises';
import { type Field, tableFromIPC } from 'apache-arrow';
import type { ParquetFile, ReaderOptions, RecordBatch, RowGroupMetaData } from 'parquet-wasm/node';
import { ExpectedError, InputError, isSystemError, messageOf, must } from '../errors.js';
import { formatBytes, printable } from '../text.js';
import { readCells } from './arrow-read.js';
import { fromArrowType } from './arrow-types.js';
import { type Column, type ColumnBatch, holdsText } from './columns.js';
import { guardedRead, parquet } from './parquet-wasm.js';

/** Small enough that V8 frees a batch of labelled rows while it is still young, which keeps the heap small. */
const BATCH_ROWS = 512;
/** A batch has fewer rows where they are large. */
const BATCH_BYTES = 16 << 20;
const PROBE_ROWS = 8;
/** parquet-wasm holds a compressed row group whole, in 32-bit memory. */
const MAX_GROUP_BYTES = 2e9;

/** One leaf of one column, in one row group. */
interface Chunk {
  column: string;
  compressed: number;
  /** At least what it takes once it is decoded. */
  decoded: number;
  /** It is large enough to hold a long text that a dictionary repeats in every row. */
  mayHideSize: boolean;
}

interface RowGroup {
  rows: number;
  chunks: Chunk[];
}

function describeGroup(group: RowGroupMetaData): RowGroup {
  const chunks = group.columns().map((chunk): Chunk => {
    const encoded = chunk.uncompressedSize();
    const described = {
      column: chunk.columnPath()[0] ?? '',
      compressed: chunk.compressedSize(),
      decoded: Math.max(encoded, 8 * chunk.numValues()),
      mayHideSize: encoded * BATCH_ROWS > 4 * BATCH_BYTES,
    };
    chunk.free();
    return described;
  });
  const rows = group.numRows();
  group.free();
  return { rows, chunks };
}

const sumOf = (chunks: Chunk[], key: 'compressed' | 'decoded'): number =>
  chunks.reduce((sum, chunk) => sum + chunk[key], 0);

/** parquet-wasm reads a dot in a name as a path into a struct, so such a column is had only by reading all. */
const projectionOf = (names: readonly string[]): string[] | undefined =>
  names.some((name) => name.includes('.')) ? undefined : [...names];

const chunksOf = ({ chunks }: RowGroup, projection: string[] | undefined): Chunk[] =>
  chunks.filter(({ column }) => projection?.includes(column) ?? true);

/** Refuses a file in which these columns cannot be read. */
export function refuseLargeGroups(
  path: string,
  { groups }: Pick<ParquetInfo, 'groups'>,
  names: readonly string[],
): void {
  for (const [number, group] of groups.entries()) {
    const bytes = sumOf(chunksOf(group, projectionOf(names)), 'compressed');
    if (bytes <= MAX_GROUP_BYTES) continue;
    throw new InputError(
      `${path}: row group ${number} holds ${formatBytes(bytes)}, over the limit of ${formatBytes(MAX_GROUP_BYTES)}. ` +
        `Write the file with smaller ones, as pyarrow's write_table(..., row_group_size=${Math.ceil((group.rows * 1e8) / bytes)}) does, or drop its large columns.`,
    );
  }
}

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
  readonly groups: RowGroup[];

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

  /** Holds one compressed row group in memory at a time. */
  async *batches({ columns, firstRow = 0 }: ReadOptions = {}): AsyncGenerator<ColumnBatch> {
    const names = columns ?? this.columns.map((column) => column.name);
    const projection = projectionOf(names);
    refuseLargeGroups(this.path, this, names);
    let skip = firstRow;
    try {
      for (const [group, { rows }] of this.groups.entries()) {
        if (skip >= rows) {
          skip -= rows;
          continue;
        }
        const batchSize = await this.batchRows(group, projection);
        for await (const batch of this.stream({ rowGroups: [group], batchSize, columns: projection })) {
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

  private async *stream(options: ReaderOptions): AsyncGenerator<RecordBatch> {
    yield* guardedBatches(await guardedRead(() => this.file.stream(options)));
  }

  /** Judges a group's rows by the footer, and by the first few where that may understate them. */
  private async batchRows(number: number, projection: string[] | undefined): Promise<number> {
    const group = must(this.groups[number]);
    const chunks = chunksOf(group, projection);
    let rowBytes = sumOf(chunks, 'decoded') / (group.rows || 1);
    const doubtful = this.columns
      .filter(
        ({ name, type }) => holdsText(type) && chunks.some(({ column, mayHideSize }) => column === name && mayHideSize),
      )
      .map(({ name }) => name);
    const probe = { rowGroups: [number], limit: PROBE_ROWS, columns: projectionOf(doubtful) };
    for await (const batch of doubtful.length ? this.stream(probe) : []) {
      const { numRows } = batch;
      rowBytes = Math.max(rowBytes, batch.intoIPCStream().length / numRows);
    }
    return Math.max(1, Math.min(BATCH_ROWS, Math.floor(BATCH_BYTES / rowBytes)));
  }
}

export type ParquetInfo = Pick<ParquetReader, 'columns' | 'unsupported' | 'metadata' | 'rows' | 'groups'>;

export async function inspectParquet(path: string): Promise<ParquetInfo> {
  const reader = await ParquetReader.open(path);
  await reader.close();
  const { columns, unsupported, metadata, rows, groups } = reader;
  return { columns, unsupported, metadata, rows, groups };
}

export async function* readParquet(path: string, options?: ReadOptions): AsyncGenerator<ColumnBatch> {
  const reader = await ParquetReader.open(path);
  try {
    yield* reader.batches(options);
  } finally {
    await reader.close();
  }
}
