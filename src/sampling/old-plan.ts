// The plan or dataset of `--keep`, as rows with their splits.

import type { Splitting } from '../chess/splits.js';
import type { JobContext } from '../context.js';
import { planColumnsOf, readPlanRows } from '../dataset/plan-rows.js';
import type { PlanRow } from '../dataset/row.js';
import { InputError } from '../errors.js';
import { recordDataset } from '../games/input-records.js';
import type { Column } from '../io/columns.js';
import type { RowRange } from '../io/ranges.js';
import { readCheckedRows } from '../plan/check.js';
import { rangeOf } from '../store/manifest.js';
import { asDataset, openFolder } from '../store/open.js';
import { type Ancestor, firstSources, type InputRecord, type Sampling } from '../store/provenance.js';
import { openList } from './position-list.js';

export interface OldPlan {
  path: string;
  record: Ancestor;
  sampling: Sampling | undefined;
  /** The test sets that it says it has no position of. */
  excluded: InputRecord[];
  extraColumns: Column[];
  /** Of `plan_index`, with the rows that were rejected. */
  range: RowRange;
  /** It needs no `--splits`. */
  givesAllSplits: boolean;
  /** The valid ones, in plan order. */
  rows(): AsyncIterable<PlanRow[]>;
}

async function openPlanFile(
  path: string,
  chess960: boolean,
  splitting: Splitting,
  context: JobContext,
): Promise<OldPlan> {
  const { plan, check } = await openList({ path }, chess960, context);
  const { file, sha256, sampling, extraColumns } = plan;
  return {
    path,
    record: { file, sha256, rows: plan.rows - check.invalidRows, sources: firstSources(plan) },
    sampling,
    excluded: sampling?.excluded ?? [],
    extraColumns,
    range: check.range,
    givesAllSplits: check.givesAllSplits === true,
    async *rows() {
      for await (const rows of readCheckedRows({ plan, check, splitting }, [check.range]))
        yield rows.filter((row) => 'fen' in row);
    },
  };
}

export async function openOldPlan(
  path: string,
  chess960: boolean,
  splitting: Splitting,
  context: JobContext,
): Promise<OldPlan> {
  const opened = await openFolder(path);
  if (opened.state === 'no-manifest' || opened.state === 'foreign')
    return openPlanFile(path, chess960, splitting, context);
  const dataset = asDataset(path, opened);
  if (!dataset.ok) throw new InputError(dataset.reason);
  const manifest = dataset.value;
  if (manifest.recipe.chess960 && !chess960) throw new InputError(`${path} was made for Chess960. Add --chess960.`);
  const extraColumns = await planColumnsOf(path, manifest);
  return {
    path,
    record: await recordDataset(path, manifest),
    sampling: manifest.sampling,
    excluded: (manifest.sampling ?? manifest.selection)?.excluded ?? [],
    extraColumns,
    range: rangeOf(manifest),
    givesAllSplits: true,
    rows: () =>
      readPlanRows(
        path,
        manifest,
        extraColumns.map(({ name }) => name),
      ),
  };
}
