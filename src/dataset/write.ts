// Rows to shards, and shards to a dataset. A run, `repair`, `merge` and `retarget` all write through here.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { compareSplits } from '../chess/splits.js';
import { type JobContext, withProgress } from '../context.js';
import { InputError, must } from '../errors.js';
import { cutInto } from '../io/batches.js';
import { type Cell, type Column, rowBytes, textBytes, typeName } from '../io/columns.js';
import { GENERATOR } from '../io/package.js';
import { encodeParquet } from '../io/parquet-write.js';
import { DistinctCounter, describeOverlap } from '../io/spill.js';
import { type Recipe, recipeSchema } from '../recipe/recipe.js';
import { type LockedFolder, writeLocked } from '../store/folder.js';
import {
  type DatasetFields,
  type DatasetManifest,
  datasetManifest,
  REJECTED_FILE,
  SCHEMA_VERSION,
} from '../store/manifest.js';
import { completeFolder, nameShards, pendingPath, writeNewFolder } from '../store/write.js';
import { plural } from '../text.js';
import { makeCard } from './card.js';
import { inspectShard, readBatches } from './reader.js';
import { type Rejection, writeRejections } from './rejections.js';
import type { Row, RowWithBuild, StandardFields } from './row.js';
import { ROW_COLUMNS } from './schema.js';
import { describeShards, type ShardRecord, ShardTally } from './tally.js';

export interface ShardLayout {
  recipe: Recipe;
  extraColumns: Column[];
}

/** A whole shard in the work folder. It gets its name once the number of shards is known. */
export interface PendingShard extends ShardRecord {
  path: string;
}

/** What a manifest says that the shards cannot tell. */
export type DatasetOrigin = Pick<
  DatasetFields,
  | 'input_plan'
  | 'plan_reader'
  | 'recipe'
  | 'splitting'
  | 'splits_from_plan'
  | 'part'
  | 'shard_rows'
  | 'license'
  | 'parent'
>;

export interface DatasetContents {
  origin: DatasetOrigin;
  extraColumns: Column[];
  rejectedRows: number;
  /** Read only if there are rejected rows. */
  rejections: AsyncIterable<Rejection[]> | Iterable<Rejection[]>;
}

const STANDARD_NAMES = ROW_COLUMNS.map(({ name }) => name as keyof StandardFields);

/** Parsing puts the recipe's keys in the schema's order, so that equal recipes give equal bytes. */
export function shardMetadata(recipe: Recipe): unknown {
  return { schema_version: SCHEMA_VERSION, recipe: recipeSchema.parse(recipe) };
}

/** The one encoder of rows. It embeds only the schema version and the recipe, so equal rows give equal bytes. */
export function encodeRows(
  { recipe, extraColumns }: ShardLayout,
  batches: AsyncIterable<Row[]> | Iterable<Row[]>,
): AsyncGenerator<Uint8Array> {
  const cell = (row: Row, column: number): Cell => {
    const name = STANDARD_NAMES[column];
    return name ? row[name] : (row.extras[column - STANDARD_NAMES.length] ?? null);
  };
  const bytesOf = (row: Row): number => textBytes(row.source_game_id) + rowBytes(extraColumns, row.extras);
  return encodeParquet(
    { columns: [...ROW_COLUMNS, ...extraColumns], metadata: shardMetadata(recipe), cell, bytesOf },
    batches,
  );
}

/** Writes one or more rows of one split, in plan order. */
export async function writeShard(
  locked: LockedFolder,
  path: string,
  layout: ShardLayout,
  batches: AsyncIterable<RowWithBuild[]> | Iterable<RowWithBuild[]>,
): Promise<PendingShard> {
  const tally = new ShardTally(layout.extraColumns);
  async function* tallied(): AsyncGenerator<Row[]> {
    for await (const batch of batches) yield batch.map((row) => tally.add(row));
  }
  return { ...tally.record(await writeLocked(locked, path, encodeRows(layout, tallied()))), path };
}

/** Counts the rows and games of each split, and refuses a game that is in two. */
async function countSplits(shards: PendingShard[]): Promise<DatasetFields['splits']> {
  const games = new DistinctCounter();
  const rows = new Map<string, number>();
  try {
    for (const { path, split, rows: shardRows } of shards) {
      rows.set(split, (rows.get(split) ?? 0) + shardRows);
      for await (const { columns } of readBatches(await inspectShard(path), {
        columns: ['plan_index', 'source_game_id'],
      })) {
        const indices = must(columns.get('plan_index'));
        for (const [at, id] of must(columns.get('source_game_id')).entries())
          games.add(String(id), split, Number(indices[at]));
      }
    }
    const { distinct, overlap } = await games.count();
    if (overlap.count) {
      throw new InputError(
        `${plural(overlap.count, 'game')} would leak, being in two splits; ${describeOverlap(overlap)}. ` +
          'Give each game one split in the plan.',
      );
    }
    return Object.fromEntries([...rows].map(([split, rows]) => [split, { rows, games: must(distinct.get(split)) }]));
  } finally {
    games.close();
  }
}

/** Makes a dataset of pending shards: their final names, `rejected.jsonl`, the card and the manifest. */
export async function completeDataset(
  locked: LockedFolder,
  { origin, extraColumns, rejectedRows, rejections }: DatasetContents,
  pending: PendingShard[],
): Promise<DatasetManifest> {
  const shards = pending.toSorted((a, b) => compareSplits(a.split, b.split) || a.first_row - b.first_row);
  const splits = await countSplits(shards);
  // An interrupted attempt may have left a list of rows that have been labelled since.
  if (!rejectedRows) await rm(join(locked.folder, REJECTED_FILE), { force: true });
  const manifest = datasetManifest({
    ...origin,
    ...describeShards(shards),
    schema_version: SCHEMA_VERSION,
    generator: GENERATOR,
    deterministic: origin.recipe.threads === 1,
    rejected_rows: rejectedRows,
    rejected_sha256: rejectedRows ? await writeRejections(locked, rejections) : undefined,
    splits,
    extra_columns: extraColumns.map(({ name, type }) => ({ name, type: typeName(type) })),
  });
  await completeFolder(locked, manifest, { shards: nameShards(shards), card: makeCard(manifest) });
  return manifest;
}

export interface Derivation extends DatasetContents {
  title: string;
  rows: number;
  /** The rows of each split, in plan order. */
  splits: AsyncIterable<RowWithBuild[]>[];
}

/** Writes a new dataset from the rows of others. */
export function deriveDataset(output: string, derivation: Derivation, outer: JobContext): Promise<DatasetManifest> {
  const { title, origin, extraColumns, rows: total } = derivation;
  const layout = { recipe: origin.recipe, extraColumns };
  return writeNewFolder(output, outer, async (locked, context) => {
    const pending: PendingShard[] = [];
    await withProgress(context, { title, unit: 'rows', total }, async (progress) => {
      for (const split of derivation.splits) {
        for await (const rows of cutInto(progress.track(split), origin.shard_rows)) {
          pending.push(await writeShard(locked, pendingPath(locked, pending.length), layout, rows));
        }
      }
    });
    return completeDataset(locked, derivation, pending);
  });
}
