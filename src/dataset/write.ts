import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { compareSplits } from '../chess/splits.js';
import { InputError, must } from '../errors.js';
import { type Column, typeName } from '../io/columns.js';
import { DistinctCounter, describeOverlap } from '../io/distinct.js';
import { makeFolder, syncFolder, type WriteOptions, writeDurably } from '../io/durable.js';
import { listIfPresent } from '../io/files.js';
import { GENERATOR } from '../io/package.js';
import { readParquet } from '../io/parquet-read.js';
import { CARD_FILE, MANIFEST_FILE, type Manifest, manifestSchema, SHARD_FILE, shardFile } from '../store/manifest.js';
import { plural } from '../text.js';
import { makeCard } from './card.js';
import { engineBuilds } from './provenance.js';
import { SCHEMA_VERSION } from './schema.js';
import type { ShardRecord } from './shard.js';
import { SummaryTally } from './summary.js';

/** A finished shard that does not have its final name yet. */
export interface PendingShard extends ShardRecord {
  path: string;
}

type FromShards = 'rows' | 'engine_builds' | 'summary' | 'shards';

/** The part of a manifest that the shards cannot tell. */
export type Origin = Omit<
  Manifest,
  FromShards | 'schema_version' | 'generator' | 'deterministic' | 'splits' | 'extra_columns'
>;

async function countSplits(shards: PendingShard[]): Promise<Manifest['splits']> {
  const games = new DistinctCounter();
  const rows = new Map<string, number>();
  try {
    for (const { path, split, rows: shardRows } of shards) {
      rows.set(split, (rows.get(split) ?? 0) + shardRows);
      for await (const [indices, ids] of readParquet(path, { columns: ['plan_index', 'source_game_id'] })) {
        for (const [at, id] of must(ids).entries()) games.add(String(id), split, Number(indices?.[at]));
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

/** `records` are in the manifest's order: by split, then by plan row. */
export function describeShards(records: readonly ShardRecord[]): Pick<Manifest, FromShards> {
  const summary = new SummaryTally();
  for (const record of records) summary.addSummary(record.summary);
  return {
    rows: records.reduce((sum, record) => sum + record.rows, 0),
    engine_builds: engineBuilds(records.flatMap((record) => record.runs)),
    summary: summary.summary(),
    shards: nameShards(records).map(({ file, split, rows, bytes, sha256, first_row, end_row }) => {
      return { file, split, rows, bytes, sha256, first_row, end_row };
    }),
  };
}

/** Numbers the shards of each split, which must stand together. */
export function nameShards<T extends { split: string }>(shards: readonly T[]): (T & { file: string })[] {
  return [...new Set(shards.map(({ split }) => split))].flatMap((split) => {
    const own = shards.filter((shard) => shard.split === split);
    return own.map((shard, index) => ({ ...shard, file: shardFile(split, index, own.length) }));
  });
}

/** Gives shards their final names, and removes any that an attempt with other numbers left. */
export async function placeShards(
  folder: string,
  shards: { path: string; file: string }[],
  options: WriteOptions,
): Promise<void> {
  options.guard?.();
  await makeFolder(join(folder, 'data'));
  for (const name of await listIfPresent(join(folder, 'data'))) {
    if (SHARD_FILE.test(`data/${name}`)) await rm(join(folder, 'data', name));
  }
  for (const { path, file } of shards) await rename(path, join(folder, file));
  await syncFolder(join(folder, 'data'));
}

/** The manifest goes last: its presence says that all that it names is on disk. */
export async function writeCardAndManifest(
  folder: string,
  card: string,
  manifest: object,
  options: WriteOptions,
): Promise<void> {
  await writeDurably(join(folder, CARD_FILE), card, options);
  await writeDurably(join(folder, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`, options);
}

export async function finishDataset(
  folder: string,
  { origin, extraColumns, pending }: { origin: Origin; extraColumns: Column[]; pending: PendingShard[] },
  options: WriteOptions,
): Promise<Manifest> {
  const shards = pending.toSorted((a, b) => compareSplits(a.split, b.split) || a.first_row - b.first_row);
  const manifest = manifestSchema.parse({
    ...origin,
    ...describeShards(shards),
    schema_version: SCHEMA_VERSION,
    generator: GENERATOR,
    deterministic: origin.recipe.threads === 1,
    splits: await countSplits(shards),
    extra_columns: extraColumns.map(({ name, type }) => ({ name, type: typeName(type) })),
  } satisfies Manifest);
  await placeShards(folder, nameShards(shards), options);
  await writeCardAndManifest(folder, makeCard(manifest), manifest, options);
  return manifest;
}
