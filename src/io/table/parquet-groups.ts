// What a Parquet footer says of a row group: which parts of it to read, and in batches of what size.

import type { RowGroupMetaData } from 'parquet-wasm/node';
import { InputError } from '../../errors.js';
import { formatBytes } from '../../text.js';
import { type Column, leavesOf } from './columns.js';

/** Small enough that V8 frees a batch of labelled rows while it is still young, which keeps the heap small. */
const BATCH_ROWS = 512;
/** A batch has fewer rows where they are large. */
const BATCH_BYTES = 16 << 20;
/** parquet-wasm holds a compressed row group whole, in 32-bit memory. */
const MAX_GROUP_BYTES = 2e9;

/** One leaf of one column, in one row group. */
interface Chunk {
  /** The column's name first, and the leaf's last. */
  path: string[];
  compressed: number;
  /** Uncompressed, but with any dictionary not yet looked up. */
  encoded: number;
  values: number;
}

export interface RowGroup {
  number: number;
  rows: number;
  chunks: Chunk[];
}

/** What to decode. */
export interface Selection {
  columns: readonly string[];
  /** By a nested column's name, the only fields that are needed of it. */
  fields?: ReadonlyMap<string, readonly string[]>;
}

export function describeGroup(group: RowGroupMetaData, number: number): RowGroup {
  const chunks = group.columns().map((chunk): Chunk => {
    const described = {
      path: chunk.columnPath(),
      compressed: chunk.compressedSize(),
      encoded: chunk.uncompressedSize(),
      values: chunk.numValues(),
    };
    chunk.free();
    return described;
  });
  const rows = group.numRows();
  group.free();
  return { number, rows, chunks };
}

/** The path by which a chunk is asked for: its column's, or its own where only some fields are needed. */
function selectedPath({ path }: Chunk, { columns, fields }: Selection): string[] | undefined {
  const [column = '', ...inner] = path;
  if (!columns.includes(column)) return undefined;
  const needed = fields?.get(column);
  return needed ? (needed.includes(inner.at(-1) ?? '') ? path : undefined) : [column];
}

/** parquet-wasm reads a dot in a name as a path into a struct, so such a column is had only by reading all. */
export function projectionOf({ chunks }: RowGroup, selection: Selection): string[] | undefined {
  const paths = chunks.map((chunk) => selectedPath(chunk, selection)).filter((path) => path !== undefined);
  return paths.flat().some((name) => name.includes('.'))
    ? undefined
    : [...new Set(paths.map((path) => path.join('.')))];
}

const selectedChunks = (group: RowGroup, selection: Selection): Chunk[] =>
  projectionOf(group, selection) ? group.chunks.filter((chunk) => selectedPath(chunk, selection)) : group.chunks;

const total = (chunks: Chunk[], bytesOf: (chunk: Chunk) => number): number =>
  chunks.reduce((sum, chunk) => sum + bytesOf(chunk), 0);

export const encodedBytes = ({ chunks }: RowGroup): number => total(chunks, ({ encoded }) => encoded);

export function refuseLargeGroup(path: string, group: RowGroup, selection: Selection): void {
  const bytes = total(selectedChunks(group, selection), ({ compressed }) => compressed);
  if (bytes <= MAX_GROUP_BYTES) return;
  throw new InputError(
    `${path}: row group ${group.number} holds ${formatBytes(bytes)}, over the limit of ${formatBytes(MAX_GROUP_BYTES)}. ` +
      `Write the file with smaller ones, as pyarrow's write_table(..., row_group_size=${Math.ceil((group.rows * 1e8) / bytes)}) does, or drop its large columns.`,
  );
}

/** The selected columns with a chunk that is large enough to hold a long text which a dictionary repeats in every row. */
export function longTexts({ chunks }: RowGroup, selection: Selection, all: readonly Column[]): Selection {
  const mayHideSize = ({ name, type }: Column): boolean => {
    const own = chunks.filter(({ path }) => path[0] === name);
    return leavesOf(type).some(
      ({ kind }, at) =>
        (kind === 'string' || kind === 'binary') && (own[at]?.encoded ?? 0) * BATCH_ROWS > 4 * BATCH_BYTES,
    );
  };
  const doubtful = all.filter((column) => selection.columns.includes(column.name) && mayHideSize(column));
  return { ...selection, columns: doubtful.map(({ name }) => name) };
}

/** Judges a group's rows by the footer, or by `probedRowBytes` if that is more. */
export function batchRows(group: RowGroup, selection: Selection, probedRowBytes: number): number {
  const decoded = total(selectedChunks(group, selection), ({ encoded, values }) => Math.max(encoded, 8 * values));
  const rowBytes = Math.max(probedRowBytes, decoded / group.rows);
  return Math.max(1, Math.min(BATCH_ROWS, Math.floor(BATCH_BYTES / rowBytes)));
}

/** Rows `from` to `to` of one row group, counted within it. */
export interface GroupSlice {
  group: number;
  from: number;
  to: number;
  /** The number of its first row within the file. */
  firstRow: number;
}

/** The slices that hold a file's rows from `first` up to `end`. */
export function* slicesOf(groups: readonly { rows: number }[], first = 0, end = Infinity): Generator<GroupSlice> {
  let before = 0;
  for (const [group, { rows }] of groups.entries()) {
    const [from, to] = [Math.max(0, first - before), Math.min(rows, end - before)];
    if (from < to) yield { group, from, to, firstRow: before + from };
    before += rows;
  }
}
