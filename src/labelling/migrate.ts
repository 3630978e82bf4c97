// Brings a run that 0.1.0 or 0.2.0 began up to date.
//
// Those releases read some plans differently, so their saved rows may have other games, splits or columns than
// today's. But a label depends only on its request. So each row, as it is read today, gets the label that was saved
// for its request. A label of a misread position, such as one with a score for its clock, fits no row and is dropped.
//
// The old checkpoints are moved aside and only read. The new run record is written last, so after a kill at any
// earlier point the migration starts again from the old checkpoints.

import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type JobContext, type Log, withProgress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import type { LabelledRow, PlanRow } from '../dataset/row.js';
import { makeFolder, syncFolder } from '../io/durable.js';
import { statIfPresent } from '../io/files.js';
import { assertHeld } from '../io/lock.js';
import { type RowRange, rowsIn } from '../io/ranges.js';
import { DiskMap } from '../io/scratch.js';
import { type Label, type PackedLabel, packLabel, requestMaker } from '../recipe/label.js';
import { clearWork, type LockedFolder } from '../store/write.js';
import { plural } from '../text.js';
import { LabelStore, requestKey } from './cache.js';
import { Checkpoints, DamagedCheckpoint, REJECTED, type RowOutcome } from './checkpoint.js';
import { finishedParts, unitsOf } from './label-rows.js';
import { RUN_FILE, recordRun, runKey, WORK_VERSION } from './record.js';
import type { CheckedRun } from './start.js';

const OLD_FOLDER = 'old-checkpoints';

/** 0.1.0 saved each label as an object. */
const packed = (label: PackedLabel | Label): PackedLabel => (typeof label === 'string' ? label : packLabel(label));

function readOld(old: Checkpoints, range: RowRange, log: Log): LabelledRow[] {
  try {
    const { sections } = old.readHeader(range);
    return sections.flatMap(({ split }) => (split === REJECTED ? [] : old.readLabelled(range, split)));
  } catch (error) {
    if (!(error instanceof DamagedCheckpoint)) throw error;
    log.warn(`the checkpoint ${error.message} is damaged; its rows will be labelled again.`);
    return [];
  }
}

/** Writes checkpoints for the rows that have a label in `old`. Returns the number of labels that fit no row. */
async function carryOver(
  run: CheckedRun,
  old: Checkpoints,
  locked: LockedFolder,
  context: JobContext,
): Promise<number> {
  const { plan, check, options, checkpoints } = run;
  const requestOf = requestMaker(options.recipe, plan.extraColumns);
  const ranges = await old.list();
  const labels = new LabelStore(rowsIn(ranges));
  const used = new DiskMap(rowsIn(ranges));
  let unused = 0;
  function outcomeOf(row: PlanRow | Rejection): RowOutcome | undefined {
    if ('reason' in row) return row;
    const key = requestKey(requestOf(row));
    const saved = labels.get(key);
    if (saved && !used.get(key)) {
      used.add(key, 'used');
      unused--;
    }
    return saved && { row, ...saved };
  }
  const task = { title: 'Upgrading saved labels', unit: 'rows', total: rowsIn([...ranges, check.range]) } as const;
  try {
    await withProgress(context, task, async (progress) => {
      for (const range of ranges) {
        await setImmediate();
        context.signal.throwIfAborted();
        for (const { row, label, build } of readOld(old, range, context.log)) {
          const key = requestKey(requestOf(row));
          if (!labels.get(key)) unused++;
          labels.add(key, { label: packed(label), build });
        }
        progress.advance(rowsIn([range]));
      }
      for await (const unit of unitsOf({ checked: run, gaps: [check.range], unitRows: options.checkpointRows }, 1)) {
        context.signal.throwIfAborted();
        for (const { range, outcomes } of finishedParts(unit, unit.rows.map(outcomeOf)))
          if (outcomes.some((outcome) => 'label' in outcome)) await checkpoints.write(locked, range, outcomes);
        progress.advance(unit.rows.length);
      }
    });
  } finally {
    labels.close();
    used.close();
  }
  return unused;
}

/** Does nothing to a run that is new or up to date. */
export async function migrateRun(run: CheckedRun, locked: LockedFolder, context: JobContext): Promise<void> {
  const { begun, checkpoints } = run;
  if (!begun || begun.version === WORK_VERSION) return;
  const old = new Checkpoints(join(locked.work, OLD_FOLDER), runKey(begun));
  if (!statIfPresent(old.folder) && statIfPresent(checkpoints.folder)) {
    assertHeld(locked.claim);
    await rename(checkpoints.folder, old.folder);
    await syncFolder(locked.work);
  }
  // The shards and the plan check follow the old reading too.
  await clearWork(locked, [RUN_FILE, OLD_FOLDER]);
  await makeFolder(checkpoints.folder);
  const dropped = await carryOver(run, old, locked, context);
  if (dropped) {
    context.log.warn(
      `the release that began ${locked.folder} misread ${run.plan.path}, so ${plural(dropped, 'saved label')} ` +
        'cannot be used. Rows that now have another position will be searched.',
    );
  }
  await recordRun(locked, run.identity, run.check, run.options.command);
  await rm(old.folder, { recursive: true, force: true });
}
