// The Parquet file that `plan` writes, and the record that it carries.

import { createHash } from 'node:crypto';
import type { Batches } from '../io/batches.js';
import type { Cell, Column } from '../io/table/columns.js';
import { inspectParquet, type ParquetInfo, readParquet } from '../io/table/parquet-read.js';
import { cellAt, encodeParquet, METADATA_KEY } from '../io/table/parquet-write.js';
import { type Holdout, holdoutSchema } from '../splits/holdout.js';
import { type Sampling, samplingSchema } from '../store/provenance.js';
import { parseJson } from '../text.js';

const ROW_GROUP_ROWS = 16_384;
/** Only the histories of very long games fill this. */
const MOST_GROUP_BYTES = 64 << 20;

export interface PlanRecord {
  sampling?: Sampling | undefined;
  holdout?: Holdout | undefined;
}

export interface PlanLayout extends PlanRecord {
  columns: readonly Column[];
  chess960: boolean;
  /** By default, the row's own. */
  cell?(row: Cell[], column: number): Cell;
}

type Unchecked =
  { plan_version?: unknown; chess960?: unknown; sampling?: unknown; holdout?: unknown } | null | undefined;

const metadataOf = ({ metadata }: ParquetInfo): Unchecked => parseJson(metadata.get(METADATA_KEY) ?? '') as Unchecked;

export const isOurPlan = (info: ParquetInfo): boolean => metadataOf(info)?.plan_version === 1;

/** Without the parts that the file lacks, or that this version cannot read. */
export function recordOf(info: ParquetInfo): PlanRecord {
  const { sampling, holdout } = metadataOf(info) ?? {};
  return { sampling: samplingSchema.safeParse(sampling).data, holdout: holdoutSchema.safeParse(holdout).data };
}

export function encodePlan(layout: PlanLayout, rows: Batches<Cell[]>): AsyncGenerator<Uint8Array> {
  const { columns, chess960, sampling, holdout, cell = cellAt } = layout;
  const metadata = {
    plan_version: 1,
    chess960,
    sampling: sampling && samplingSchema.parse(sampling),
    holdout: holdout && holdoutSchema.parse(holdout),
  };
  return encodeParquet(
    { columns, metadata, cell, rowGroupRows: ROW_GROUP_ROWS, mostGroupBytes: MOST_GROUP_BYTES },
    rows,
  );
}

/** The hash that a plan of the same rows has with another record, or with none. */
export async function hashWithRecord(
  path: string,
  { sampling, holdout }: PlanRecord,
  signal: AbortSignal,
): Promise<string> {
  const info = await inspectParquet(path);
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const columns of readParquet(path)) {
      signal.throwIfAborted();
      yield (columns[0] ?? []).map((_, row) => columns.map((cells) => cells[row] ?? null));
    }
  }
  const layout = { columns: info.columns, chess960: metadataOf(info)?.chess960 === true, sampling, holdout };
  const digest = createHash('sha256');
  for await (const bytes of encodePlan(layout, rows())) digest.update(bytes);
  return digest.digest('hex');
}
