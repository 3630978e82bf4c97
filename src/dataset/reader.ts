// The one reader of shards, ours or another tool's. It gives batches of chosen columns; `rowsOf` makes rows of them.

import { type JobContext, withProgress } from '../context.js';
import { InputError, must } from '../errors.js';
import type { Cell, Column } from '../io/columns.js';
import { inspectParquet, type ParquetInfo, readParquet } from '../io/parquet-read.js';
import { checkedPath } from '../store/check-files.js';
import { type DatasetManifest, rangeOf, type Shard } from '../store/manifest.js';
import { readDatasetManifest } from '../store/open.js';
import { type DatasetRow, type Row, type RowWithBuild, withNamedExtras } from './row.js';
import { ROW_COLUMNS } from './schema.js';
import { buildFinder } from './tally.js';

export interface ShardFile extends ParquetInfo {
  path: string;
}

/** Consecutive rows of one shard. */
export interface Batch {
  /** The number of its first row within the shard. */
  firstRow: number;
  length: number;
  columns: Map<string, Cell[]>;
}

export async function inspectShard(path: string): Promise<ShardFile> {
  return { path, ...(await inspectParquet(path)) };
}

export function refuseOtherColumns({ path, columns }: ShardFile): void {
  if (JSON.stringify(columns.slice(0, ROW_COLUMNS.length)) !== JSON.stringify(ROW_COLUMNS)) {
    throw new InputError(`${path} does not have the columns of a gen-policy shard.`);
  }
}

/** The columns that came from the plan. */
export const extraColumnsOf = ({ columns }: ShardFile): Column[] => columns.slice(ROW_COLUMNS.length);

/** A shard of a dataset, once its hash and its columns are known to be right. */
export async function openShard(folder: string, shard: Shard): Promise<ShardFile> {
  const file = await inspectShard(await checkedPath(folder, shard));
  refuseOtherColumns(file);
  return file;
}

/** Decodes only the chosen columns, by default all. One that the shard lacks is left out of the batch. */
export async function* readBatches(
  shard: ShardFile,
  { columns: chosen, firstRow = 0 }: { columns?: readonly string[]; firstRow?: number } = {},
): AsyncGenerator<Batch> {
  const names = shard.columns.map(({ name }) => name).filter((name) => chosen?.includes(name) ?? true);
  let next = firstRow;
  for await (const cells of readParquet(shard.path, { columns: names, firstRow })) {
    const { length } = must(cells[0]);
    yield { firstRow: next, length, columns: new Map(names.map((name, place) => [name, must(cells[place])])) };
    next += length;
  }
}

const BLANK_ROW = Object.fromEntries([...ROW_COLUMNS.map(({ name }) => [name, null]), ['extras', null]]);

/** For a batch with all columns of one of our shards. */
export function rowsOf({ length, columns }: Batch): Row[] {
  const standard = ROW_COLUMNS.map(({ name }) => [name, must(columns.get(name))] as const);
  const extras = [...columns.values()].slice(ROW_COLUMNS.length);
  return Array.from({ length }, (_, at) => {
    const row: Record<string, Cell | undefined> = { ...BLANK_ROW, extras: extras.map((cells) => cells[at] as Cell) };
    for (const [name, cells] of standard) row[name] = cells[at];
    return row as Row;
  });
}

/** The rows of a dataset, or of some of its shards. */
export async function* readRows(
  folder: string,
  manifest: DatasetManifest,
  isWanted: (shard: Shard) => boolean = () => true,
): AsyncGenerator<RowWithBuild[]> {
  const findBuild = buildFinder(manifest);
  for (const shard of manifest.shards.filter(isWanted)) {
    for await (const batch of readBatches(await openShard(folder, shard))) {
      yield rowsOf(batch).map((row) => {
        const build = findBuild(row.split, row.plan_index);
        if (build?.engine_id === row.engine_id) return { row, build };
        throw new InputError(
          `${folder}: the manifest does not say which engine labelled row ${row.plan_index}. Run \`gen-policy verify\`.`,
        );
      });
    }
  }
}

export interface Scan<Input, Finding> {
  title: string;
  /** The heavy part. It knows of one shard only and yields plain data, so shards can be worked on apart. */
  work(shard: Input): AsyncIterable<Finding>;
  /** Gets every finding in the dataset's order, so the outcome does not depend on how the work was divided. */
  merge(finding: Finding): void;
}

/** Goes through shards, with progress. A finding's `length` is the rows that it covers. */
export function scanShards<Input extends { rows: number }, Finding extends { length: number }>(
  shards: readonly Input[],
  { title, work, merge }: Scan<Input, Finding>,
  context: JobContext,
): Promise<void> {
  const total = shards.reduce((sum, { rows }) => sum + rows, 0);
  return withProgress(context, { title, unit: 'rows', total }, async (progress) => {
    for (const shard of shards) for await (const finding of progress.track(work(shard))) merge(finding);
  });
}

/** The stored row with this `plan_index`, with its extra columns by name. */
export async function findRow(folder: string, planIndex: number): Promise<DatasetRow> {
  const manifest = await readDatasetManifest(folder);
  for (const shard of manifest.shards.filter(
    ({ first_row, end_row }) => first_row <= planIndex && planIndex < end_row,
  )) {
    const file = await openShard(folder, shard);
    for await (const { firstRow, columns } of readBatches(file, { columns: ['plan_index'] })) {
      const at = must(columns.get('plan_index')).indexOf(planIndex);
      if (at < 0) continue;
      for await (const batch of readBatches(file, { firstRow: firstRow + at })) {
        return withNamedExtras(must(rowsOf(batch)[0]), manifest.extra_columns);
      }
    }
  }
  const note = manifest.rejected_rows ? ', but for those in rejected.jsonl' : '';
  throw new InputError(
    `${folder} has no row ${planIndex}. --row takes a plan_index, from ${rangeOf(manifest).first} to ${rangeOf(manifest).end - 1}${note}.`,
  );
}
