// Writes a plan's file, and counts its rows on the way.

import { dirname } from 'node:path';
import { type JobContext, withProgress } from '../context.js';
import type { Batches } from '../io/batches.js';
import type { Cell } from '../io/columns.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { inspectParquet } from '../io/parquet-read.js';
import { encodePlan, hashWithRecord, type PlanLayout, recordOf } from '../plan/file.js';
import { compareSplits } from '../splits/names.js';
import { compareText } from '../text.js';

export type Tallies = Record<'splits' | 'phases' | 'sources', Record<string, number>>;

export const NO_TALLIES: Tallies = { splits: {}, phases: {}, sources: {} };

export async function writePlan(
  output: string,
  layout: PlanLayout,
  { batches, total }: { batches: Batches<Cell[]>; total: number },
  context: JobContext,
): Promise<Tallies> {
  const counted = ['split', 'phase', 'source_category'].map((name) => ({
    place: layout.columns.findIndex((column) => column.name === name),
    counts: new Map<string, number>(),
  }));
  const replaced = statIfPresent(output) && {
    sha256: await sha256OfFile(output, context.signal),
    record: recordOf(await inspectParquet(output)),
  };
  await makeFolder(dirname(output));
  const { sha256 } = await withProgress(context, { title: 'Writing plan', unit: 'rows', total }, (progress) => {
    async function* rows(): AsyncGenerator<Cell[][]> {
      for await (const batch of progress.track(batches)) {
        for (const { place, counts } of counted) {
          for (const row of batch) {
            const cell = row[place] ?? null;
            if (cell !== null) counts.set(String(cell), (counts.get(String(cell)) ?? 0) + 1);
          }
        }
        yield batch;
      }
    }
    return writeDurably(output, encodePlan(layout, rows()));
  });
  if (replaced && replaced.sha256 !== sha256) {
    // One that differs only in its record still serves the datasets of the old one.
    if (replaced.sha256 !== (await hashWithRecord(output, replaced.record, context.signal)))
      context.log.warn(
        `${output} held a different plan, which is now replaced. To resume or repair a dataset of that one, sample it again.`,
      );
  }
  const [splits = {}, phases = {}, sources = {}] = counted.map(({ counts }, index) =>
    Object.fromEntries([...counts].sort((a, b) => (index ? compareText : compareSplits)(a[0], b[0]))),
  );
  return { splits, phases, sources };
}
