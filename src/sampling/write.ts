// Writes a plan's file, and counts its rows on the way.

import { dirname } from 'node:path';
import { type JobContext, type Progress, withProgress } from '../context.js';
import type { Batches } from '../io/batches.js';
import { type Cell, STRING } from '../io/columns.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { inspectParquet } from '../io/parquet-read.js';
import { addTo } from '../numbers.js';
import { encodePlan, hashWithRecord, type PlanLayout, recordOf } from '../plan/file.js';
import type { Splitting } from '../splits/assign.js';
import { compareSplits } from '../splits/names.js';
import { compareText } from '../text.js';
import type { StoredRows } from './stored-rows.js';

export type Tallies = Record<'splits' | 'phases' | 'sources', Record<string, number>>;

export const NO_TALLIES: Tallies = { splits: {}, phases: {}, sources: {} };

const KEY_COLUMNS = ['fen', 'split', 'source_game_id'].map((name) => ({ name, type: STRING }));
const BLANKS_AT_ONCE = 4096;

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
  const old = statIfPresent(output) && {
    sha256: await sha256OfFile(output, context.signal),
    record: recordOf(await inspectParquet(output)),
  };
  await makeFolder(dirname(output));
  const { sha256 } = await withProgress(context, { title: 'Writing plan', unit: 'rows', total }, (progress) =>
    writeDurably(output, encodePlan(layout, countRows(progress))),
  );
  // A plan that differs only in its record still serves the datasets of the old one.
  if (old && old.sha256 !== sha256 && old.sha256 !== (await hashWithRecord(output, old.record, context.signal))) {
    context.log.warn(
      `${output} held a different plan, which is now replaced. To resume or repair a dataset of that one, sample it again.`,
    );
  }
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
