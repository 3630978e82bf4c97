// The Parquet file that `plan` writes, and the record of its sampling that it carries.

import { createHash } from 'node:crypto';
import type { Batches } from '../io/batches.js';
import type { Cell, Column } from '../io/columns.js';
import { inspectParquet, type ParquetInfo, readParquet } from '../io/parquet-read.js';
import { cellAt, encodeParquet, METADATA_KEY } from '../io/parquet-write.js';
import { type Sampling, samplingSchema } from '../store/provenance.js';
import { parseJson } from '../text.js';

const ROW_GROUP_ROWS = 16_384;

export interface PlanLayout {
  columns: readonly Column[];
  chess960: boolean;
  sampling: Sampling | undefined;
  /** By default, the row's own. */
  cell?(row: Cell[], column: number): Cell;
}

type Unchecked = { plan_version?: unknown; chess960?: unknown; sampling?: unknown } | null | undefined;

const metadataOf = ({ metadata }: ParquetInfo): Unchecked => parseJson(metadata.get(METADATA_KEY) ?? '') as Unchecked;

export const isOurPlan = (info: ParquetInfo): boolean => metadataOf(info)?.plan_version === 1;

/** Undefined if the file has no record that this version can read. */
export const samplingOf = (info: ParquetInfo): Sampling | undefined =>
  samplingSchema.safeParse(metadataOf(info)?.sampling).data;

export function encodePlan(layout: PlanLayout, rows: Batches<Cell[]>): AsyncGenerator<Uint8Array> {
  const { columns, chess960, sampling, cell = cellAt } = layout;
  const metadata = { plan_version: 1, chess960, sampling: sampling && samplingSchema.parse(sampling) };
  return encodeParquet({ columns, metadata, cell, rowGroupRows: ROW_GROUP_ROWS }, rows);
}

/** The hash that a plan of the same rows has with another record, or with none, as 0.1.0 wrote it. */
export async function hashWithRecord(
  path: string,
  sampling: Sampling | undefined,
  signal: AbortSignal,
): Promise<string> {
  const info = await inspectParquet(path);
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const columns of readParquet(path)) {
      signal.throwIfAborted();
      yield (columns[0] ?? []).map((_, row) => columns.map((cells) => cells[row] ?? null));
    }
  }
  const layout = { columns: info.columns, chess960: metadataOf(info)?.chess960 === true, sampling };
  const digest = createHash('sha256');
  for await (const bytes of encodePlan(layout, rows())) digest.update(bytes);
  return digest.digest('hex');
}
