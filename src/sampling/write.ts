// Writes a plan's file, with the record of how it was sampled. Nothing in it depends on the machine.

import { rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type JobContext, type Progress, withProgress } from '../context.js';
import { recordFiles } from '../games/sources.js';
import type { Batches } from '../io/batches.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { type Cell, STRING } from '../io/table/columns.js';
import { inspectParquet } from '../io/table/parquet-read.js';
import { addTo } from '../numbers.js';
import { encodePlan, hashWithRecord, type PlanLayout, recordOf } from '../plan/file.js';
import type { Splitting } from '../splits/assign.js';
import type { Holdout, InputRecord } from '../splits/holdout.js';
import { compareSplits } from '../splits/names.js';
import type { Sampling } from '../store/provenance.js';
import { compareText } from '../text.js';
import type { PlanOptions, PlanSource } from './options.js';
import type { StoredRows } from './stored-rows.js';

/** `--max-games` promises a quick look, which hashing the whole of a large file would spoil. */
const MOST_HASHED_UNREAD_BYTES = 1e9;

type Flags = Sampling['filters'];

const withoutUnset = (flags: Record<string, Flags[string] | false | undefined>): Flags =>
  Object.fromEntries(
    Object.entries(flags).flatMap(([name, value]) => (value === undefined || value === false ? [] : [[name, value]])),
  );

export function recordOptions(options: PlanOptions, holdout: Holdout): Omit<Sampling, 'sources'> {
  const { filters, maxPly, perGame, shares, seed } = options;
  const { splits, split_seed, split_by, excluded } = holdout;
  const filterFlags = withoutUnset({
    min_elo: filters.minElo,
    max_elo: filters.maxElo,
    speeds: filters.speeds,
    terminations: filters.terminations,
    min_game_plies: filters.minGamePlies,
    max_game_plies: filters.maxGamePlies,
    no_bots: filters.bots === false,
    no_setup: filters.setup === false,
    player: filters.players,
    max_games: options.maxGames,
    min_ply: options.minPly || undefined,
    max_ply: maxPly === Infinity ? undefined : maxPly,
    min_clock: options.minClock,
  });
  const quotas = withoutUnset({
    rows: options.rows,
    per_game: perGame === Infinity ? 'all' : perGame,
    phases: options.phases,
    shares: shares && Array.from(shares, ([category, share]) => `${category}=${share}`),
    rating_bands: options.ratingBands,
    keep_duplicates: options.keepDuplicates,
  });
  return { filters: filterFlags, quotas, seed, splits, split_seed, split_by, excluded };
}

export function recordSources(sources: PlanSource[], isCutShort: boolean, context: JobContext): Promise<InputRecord[]> {
  const mostBytes = isCutShort ? MOST_HASHED_UNREAD_BYTES : Infinity;
  return withProgress(context, { title: 'Hashing sources', unit: 'bytes', total: undefined }, async () => {
    const records: InputRecord[] = [];
    for (const given of new Set(sources.map((source) => source.given))) {
      const files = sources.filter((source) => source.given === given);
      for (const record of await recordFiles(given.path, files, context.signal, mostBytes))
        records.push({ ...record, category: given.category });
    }
    return records;
  });
}

export type Tallies = Record<'splits' | 'phases' | 'sources', Record<string, number>>;

export const NO_TALLIES: Tallies = { splits: {}, phases: {}, sources: {} };

const KEY_COLUMNS = ['fen', 'split', 'source_game_id'].map((name) => ({ name, type: STRING }));
const BLANKS_AT_ONCE = 4096;

/** A run can be resumed or repaired only with its plan, so a plan that is replaced stays, under a hidden name. */
async function keepOldPlan(path: string, replacement: string, { log, signal }: JobContext): Promise<void> {
  if (!statIfPresent(path)) return;
  const sha256 = await sha256OfFile(path, signal);
  if (sha256 === (await sha256OfFile(replacement, signal))) return;
  // A plan that differs only in its record still serves the datasets of the old one.
  if (sha256 === (await hashWithRecord(replacement, recordOf(await inspectParquet(path)), signal))) return;
  const kept = join(dirname(path), `.${sha256.slice(0, 8)}.${basename(path)}`);
  await rename(path, kept);
  log.warn(`${path} held a different plan, and is replaced. The old one is kept as ${kept}, for runs that need it.`);
}

export async function writePlan(
  output: string,
  layout: PlanLayout,
  batches: Batches<Cell[]>,
  total: number,
  context: JobContext,
): Promise<Tallies> {
  const counted = ['split', 'phase', 'source_category'].map((name) => ({
    place: layout.columns.findIndex((column) => column.name === name),
    counts: new Map<string, number>(),
  }));
  async function* countRows(progress: Progress): AsyncGenerator<Cell[][]> {
    for await (const batch of progress.track(batches)) {
      for (const { place, counts } of counted) {
        for (const row of batch) {
          const cell = row[place] ?? null;
          if (cell !== null) addTo(counts, String(cell));
        }
      }
      yield batch;
    }
  }
  await makeFolder(dirname(output));
  await withProgress(context, { title: 'Writing plan', unit: 'rows', total }, (progress) => {
    const content = encodePlan(layout, countRows(progress));
    return writeDurably(output, content, { beforeRename: (path) => keepOldPlan(output, path, context) });
  });
  const [splits = {}, phases = {}, sources = {}] = counted.map(({ counts }, index) =>
    Object.fromEntries([...counts].sort((a, b) => (index ? compareText : compareSplits)(a[0], b[0]))),
  );
  return { splits, phases, sources };
}

/** A rejected row becomes a blank one, so that every other row keeps its `plan_index`. */
async function* rowsWithBlanks({ range, rows }: StoredRows, splitting: Splitting): AsyncGenerator<Cell[][]> {
  let next = range.first;
  const batch: Cell[][] = [];
  function* fillUpTo(end: number): Generator<Cell[][]> {
    for (; next < end; next++) if (batch.push([]) >= BLANKS_AT_ONCE) yield batch.splice(0);
  }
  for await (const valid of rows(splitting)) {
    for (const { index, fen, split, game, extras } of valid) {
      if (index > next) yield* fillUpTo(index);
      batch.push([fen, split, game, ...extras]);
      next++;
    }
    yield batch.splice(0);
  }
  yield* fillUpTo(range.end);
  yield batch;
}

/** Writes an old plan as it was, so that labelling it makes the same shards. */
export function restorePlan(
  output: string,
  old: StoredRows,
  splitting: Splitting,
  record: Pick<PlanLayout, 'chess960' | 'holdout'>,
  context: JobContext,
): Promise<Tallies> {
  const { range, sampling, extraColumns } = old;
  const layout = { ...record, sampling, columns: [...KEY_COLUMNS, ...extraColumns] };
  return writePlan(output, layout, rowsWithBlanks(old, splitting), range.end - range.first, context);
}
