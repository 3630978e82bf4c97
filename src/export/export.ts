// `export`: writes a dataset again, shard for shard, in a trainer's format. A format is a folder beside this file,
// with an `ExportFormat` and a thread; `parquet/` is the example. `tokens/` is `tokenize`, which reads games.

import { join } from 'node:path';
import type { JobContext } from '../context.js';
import { extraColumnsOf, openShard } from '../dataset/read.js';
import { type ShardOutput, scanIntoShards, shardSlices } from '../dataset/scan.js';
import type { Written } from '../io/durable.js';
import { sha256OfFile } from '../io/hash.js';
import { GENERATOR } from '../io/package.js';
import type { Column } from '../io/table/columns.js';
import type { Recipe } from '../recipe/recipe.js';
import { type DatasetManifest, type ExportManifest, MANIFEST_FILE, SCHEMA_VERSION } from '../store/manifest.js';
import { readDatasetManifest, refusePart } from '../store/open.js';
import { holdoutOf } from '../store/parents.js';
import { completeFolder, type LockedFolder, pendingPath, writeNewFolder } from '../store/write.js';

export interface ExportOptions {
  output: string;
  license?: string;
  workers?: number;
}

/** The type argument for `serveScan`. A thread turns each batch into a `Result`, and those of a shard into one file. */
export interface ExportScan<Settings, Result = unknown> {
  settings: Settings & { recipe: Recipe; locked: LockedFolder };
  shard: undefined;
  result: Result;
  target: { path: string; extraColumns: Column[] };
  written: Written;
}

/** What the manifest says in any format. */
type CommonFields = Omit<ExportManifest, 'vocabulary' | 'additions' | 'extra_columns' | 'files'>;

export interface ExportFormat<Settings> {
  /** Of its shards' names, such as `.parquet`. */
  ending: string;
  /** The module of its threads, and what they need to know. */
  thread: string;
  settings: Settings;
  /** Called once the shards are written. It writes any other files that the manifest lists. */
  finish(common: CommonFields, locked: LockedFolder): Promise<{ manifest: ExportManifest; card: string }>;
}

/** `formatFor` may refuse the dataset, before anything is written. */
export async function exportDataset<Settings>(
  folder: string,
  options: ExportOptions,
  formatFor: (source: DatasetManifest) => ExportFormat<Settings>,
  outer: JobContext,
): Promise<ExportManifest> {
  const source = await readDatasetManifest(folder);
  refusePart(folder, source, 'Export');
  const { recipe, rows, splits } = source;
  const format = formatFor(source);
  return writeNewFolder(options.output, outer, async (locked, context) => {
    async function* outputs(): AsyncGenerator<ShardOutput<ExportScan<Settings>>> {
      for (const [number, shard] of source.shards.entries()) {
        const file = await openShard(folder, shard);
        const target = { path: pendingPath(locked, number), extraColumns: extraColumnsOf(file) };
        yield { target, slices: shardSlices(file, undefined) };
      }
    }
    const settings = { ...format.settings, recipe, locked };
    const scanning = { module: format.thread, settings, title: 'Exporting', rows, workers: options.workers };
    const written = await scanIntoShards<ExportScan<Settings>>(scanning, outputs(), context);
    const shards = source.shards.map((shard, at) => ({
      ...shard,
      ...written[at],
      file: shard.file.replace(/\.parquet$/, format.ending),
      path: pendingPath(locked, at),
    }));
    const common: CommonFields = {
      schema_version: SCHEMA_VERSION,
      kind: 'export',
      generator: GENERATOR,
      parent: { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) },
      recipe,
      engines: source.engine_builds.map(({ engine_id, name, rows }) => ({ engine_id, name, rows })),
      license: options.license ?? source.license,
      holdout: holdoutOf(source),
      rows,
      splits,
      shards,
    };
    const { manifest, card } = await format.finish(common, locked);
    await completeFolder(locked, manifest, { shards, card });
    return manifest;
  });
}
