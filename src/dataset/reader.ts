import { realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { InputError, must } from '../errors.js';
import { readTextBytes } from '../io/bytes.js';
import type { Cell, Column } from '../io/columns.js';
import { readIfPresent, statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { readLines } from '../io/lines.js';
import { inspectParquet, readParquet } from '../io/parquet-read.js';
import type { Rejection } from '../plan-row.js';
import { CARD_FILE, type Manifest, REJECTED_FILE, type Shard } from '../store/manifest.js';
import { shardDigest } from './markdown.js';
import { buildFinder } from './provenance.js';
import type { Row } from './row.js';
import { ROW_COLUMNS } from './schema.js';
import type { RowWithBuild } from './shard.js';

const REPAIR_HINT = 'Remake it with `gen-policy repair DIR --input-plan PLAN`';

/** Hugging Face's cache keeps a snapshot as links to files named by their hashes. */
const CACHE_BLOB = /^(\.\.\/){2}blobs\/[0-9a-f]{40,64}$/;

/** Why a file that the manifest names cannot be trusted, if it cannot. */
export async function fileFault(
  folder: string,
  { file, bytes, sha256 }: { file: string; bytes?: number; sha256?: string },
  signal?: AbortSignal,
): Promise<string | undefined> {
  const path = join(folder, file);
  const stats = statIfPresent(path);
  if (!stats?.isFile()) return 'is missing';
  const target = relative(realpathSync(folder), realpathSync(path)).replaceAll(sep, '/');
  if (target.startsWith('../') && !CACHE_BLOB.test(target)) return 'is a link to a file outside the dataset';
  if (bytes !== undefined && stats.size !== bytes) return `is damaged: it has ${stats.size} bytes, not ${bytes}`;
  if (sha256 === undefined || (await sha256OfFile(path, signal)) === sha256) return undefined;
  return "is damaged: its SHA-256 differs from the manifest's";
}

/** The shard's path, once it is known to hold what the manifest says. */
export async function soundShardPath(folder: string, shard: Shard): Promise<string> {
  const fault = await fileFault(folder, shard);
  if (fault) throw new InputError(`${join(folder, shard.file)} ${fault}. ${REPAIR_HINT}.`);
  return join(folder, shard.file);
}

export async function extraColumnsOf(path: string): Promise<Column[]> {
  const { columns } = await inspectParquet(path);
  if (JSON.stringify(columns.slice(0, ROW_COLUMNS.length)) !== JSON.stringify(ROW_COLUMNS)) {
    throw new InputError(`${path} does not have the columns of a gen-policy shard.`);
  }
  return columns.slice(ROW_COLUMNS.length);
}

export async function* readShard(path: string, firstRow = 0): AsyncGenerator<Row[]> {
  await extraColumnsOf(path);
  const blank = Object.fromEntries([...ROW_COLUMNS.map(({ name }) => [name, null]), ['extras', null]]);
  for await (const batch of readParquet(path, { firstRow })) {
    const extras = batch.slice(ROW_COLUMNS.length);
    yield must(batch[0]).map((_, index) => {
      const row: Record<string, Cell | undefined> = { ...blank, extras: extras.map((cells) => cells[index] as Cell) };
      for (const [column, { name }] of ROW_COLUMNS.entries()) row[name] = batch[column]?.[index];
      return row as Row;
    });
  }
}

/** The rows of some of a dataset's shards, each with the build that labelled it. */
export async function* readBuiltRows(
  folder: string,
  manifest: Manifest,
  shards: readonly Shard[] = manifest.shards,
): AsyncGenerator<RowWithBuild[]> {
  const findBuild = buildFinder(manifest);
  for (const shard of shards) {
    for await (const rows of readShard(await soundShardPath(folder, shard))) {
      yield rows.map((row) => {
        const build = findBuild(row.split, row.plan_index);
        if (build?.engine_id === row.engine_id) return { row, build };
        throw new InputError(
          `${folder}: the manifest does not say which engine labelled row ${row.plan_index}. Run \`gen-policy verify\`.`,
        );
      });
    }
  }
}

/** Every line of `rejected.jsonl`. */
export async function* readRejections(folder: string): AsyncGenerator<Rejection> {
  const path = join(folder, REJECTED_FILE);
  for await (const lines of readLines(path, readTextBytes(path))) {
    for (const line of lines) {
      if (!/^\{"plan_index":\d+,.*\}$/s.test(line)) throw new InputError(`${path} is damaged. Restore it from a copy.`);
      yield JSON.parse(line);
    }
  }
}

/** Owners may edit the card, so only the part that loading depends on is checked. */
export async function cardFault(folder: string, manifest: Manifest): Promise<string | undefined> {
  const fault = await fileFault(folder, { file: CARD_FILE });
  if (fault || (await readIfPresent(join(folder, CARD_FILE)))?.includes(shardDigest(manifest.shards))) return fault;
  return 'lacks the `configs` block of these shards';
}

/** The lines of a dataset's `rejected.jsonl`, once its hash is known to match. */
export async function* rejectionLines(folder: string, manifest: Manifest): AsyncGenerator<string> {
  if (!manifest.rejected_rows) return;
  const fault = await fileFault(folder, { file: REJECTED_FILE, sha256: manifest.rejected_sha256 });
  if (fault) throw new InputError(`${join(folder, REJECTED_FILE)} ${fault}. ${REPAIR_HINT}.`);
  for await (const rejection of readRejections(folder)) yield `${JSON.stringify(rejection)}\n`;
}
