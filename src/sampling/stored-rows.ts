// Rows that exist already: those of position lists, and of the plan or dataset of `--keep`.

import { droppedRightsWarning } from '../chess/position.js';
import { type JobContext, type Log, SILENT } from '../context.js';
import { planColumnsOf, playerReader, readPlanRows } from '../dataset/plan-rows.js';
import type { PlanRow } from '../dataset/row.js';
import { InputError } from '../errors.js';
import { recordDataset } from '../games/input-records.js';
import { type SourceFile, TO_READ_AS_GAMES } from '../games/sources.js';
import type { Column } from '../io/columns.js';
import type { RowRange } from '../io/ranges.js';
import { checkPlan, listRejections, type PlanCheck, readCheckedRows } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { bareName, MOVE_COLUMNS } from '../plan/table.js';
import type { Splitting } from '../splits/deal.js';
import type { ParentRows } from '../splits/inherit.js';
import { rangeOf } from '../store/manifest.js';
import { asDataset, openFolder } from '../store/open.js';
import { parentOf } from '../store/parents.js';
import type { Ancestor, Sampling } from '../store/provenance.js';
import { plural } from '../text.js';

export interface StoredRows {
  path: string;
  record: Ancestor;
  sampling: Sampling | undefined;
  /** None if it has no splits. */
  parents: ParentRows[];
  extraColumns: Column[];
  /** Of `plan_index`, with the rows that were rejected. */
  range: RowRange;
  /** It needs no `--splits`. */
  givesAllSplits: boolean;
  /** The valid ones, in plan order. */
  rows(splitting: Splitting): AsyncIterable<PlanRow[]>;
}

function describeList(plan: Plan, { invalidRows, firstInvalid, droppedRights }: PlanCheck, log: Log): void {
  if (invalidRows)
    log.warn(
      `${plural(invalidRows, 'invalid row')} left out:\n${listRejections(plan, firstInvalid.slice(0, 3), invalidRows)}`,
    );
  if (droppedRights) log.warn(droppedRightsWarning(`${plural(droppedRights, 'row')} of ${plan.path}`));
  for (const warning of plan.warnings) log.warn(warning);
  for (const note of plan.notes) log.note(note);
  const names = plan.extraColumns.map(({ name }) => bareName(name));
  if (!names.includes('puzzleid') && names.some((name) => MOVE_COLUMNS.includes(name)))
    log.note(`${plan.path} is read as positions. ${TO_READ_AS_GAMES}`);
}

/** Opens and checks a list, and says what is wrong with its rows. */
export async function openList(
  { path, member }: Pick<SourceFile, 'path' | 'member'>,
  chess960: boolean,
  { log, signal }: JobContext,
): Promise<StoredRows> {
  const plan = await Plan.open(path, { chess960, member, isSource: true }, signal);
  const check = await checkPlan(plan, { first: 0, end: plan.rows }, { log: SILENT, signal });
  describeList(plan, check, log);
  const { file, sha256, sampling, parents, extraColumns } = plan;
  return {
    path,
    record: { file, sha256, rows: plan.rows - check.invalidRows, sources: parents.flatMap(({ sources }) => sources) },
    sampling,
    parents,
    extraColumns,
    range: check.range,
    givesAllSplits: check.givesAllSplits === true,
    async *rows(splitting) {
      for await (const rows of readCheckedRows({ plan, check, splitting }, [check.range])) {
        signal.throwIfAborted();
        yield rows.filter((row) => 'fen' in row);
      }
    },
  };
}

export async function openOldPlan(path: string, chess960: boolean, context: JobContext): Promise<StoredRows> {
  const opened = await openFolder(path);
  if (opened.state === 'no-manifest' || opened.state === 'foreign') return openList({ path }, chess960, context);
  const dataset = asDataset(path, opened);
  if (!dataset.ok) throw new InputError(dataset.reason);
  const manifest = dataset.value;
  if (manifest.recipe.chess960 && !chess960) throw new InputError(`${path} was made for Chess960. Add --chess960.`);
  const extraColumns = await planColumnsOf(path, manifest);
  return {
    path,
    record: await recordDataset(path, manifest),
    sampling: manifest.sampling,
    parents: [{ ...parentOf(path, manifest), players: playerReader(path, manifest) }],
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
