// `status`: how far the work in a folder has come. It only reads, so it can run beside that work, on any host.

import { join } from 'node:path';
import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { liveOwner } from '../io/lock.js';
import { rowsIn } from '../io/ranges.js';
import { checkpointsOf, loadProgress, loadRunRecord, type TypedCommand } from '../labelling/record.js';
import { isDataset, type Manifest, rangeOf, WORK_FOLDER } from '../store/manifest.js';
import { openFolder } from '../store/open.js';
import { printable, shellWord } from '../text.js';

/** A figure is null while it is unknown, as before the plan has been checked. */
export class Status {
  /** Of tokens, games. */
  rows: number | null = null;
  rows_done: number | null = null;
  rows_per_second: number | null = null;
  seconds_left: number | null = null;
  /** Rows that are invalid, or that the engine kept failing on. */
  failures: number | null = null;
  last_failure: string | null = null;
  host: string | null = null;
  pid: number | null = null;
  error: string | null = null;
  resume: string | null = null;

  constructor(readonly state: 'running' | 'stopped' | 'complete') {}
}

function completeStatus(manifest: Manifest): Status {
  const failures = isDataset(manifest) ? manifest.rejected_rows : 0;
  const rows = (manifest.kind === 'tokens' ? manifest.games_kept : manifest.rows) + failures;
  return { ...new Status('complete'), rows, rows_done: rows, seconds_left: 0, failures };
}

const resumeCommand = ({ cwd, text }: TypedCommand): string =>
  printable(cwd === process.cwd() ? text : `cd ${shellWord(cwd)} && ${text}`);

async function unfinishedStatus(folder: string, context: JobContext): Promise<Status> {
  const owner = await liveOwner(join(folder, WORK_FOLDER), context);
  const status = owner ? { ...new Status('running'), host: owner.host, pid: owner.pid } : new Status('stopped');
  const record = await loadRunRecord(folder);
  if (!record) return status;
  const found = await loadProgress(folder);
  const report = !owner || found?.lock === owner.text ? found : undefined;
  const rows = rowsIn([rangeOf(record)]);
  // A running run has finished more rows than it has saved. Those of a killed one are lost.
  const saved = rowsIn(await checkpointsOf(folder, record).list());
  const done = Math.min(rows, owner ? Math.max(saved, report?.rowsDone ?? 0) : saved);
  const rate = report?.rowsPerSecond;
  return {
    ...status,
    rows,
    rows_done: done,
    rows_per_second: rate ? Number(rate.toPrecision(3)) : null,
    seconds_left: rate ? Math.ceil((rows - done) / rate) : null,
    failures: (record.invalidRows ?? 0) + (report?.failures ?? 0),
    last_failure: report?.lastFailure ?? null,
    error: report?.error ?? null,
    resume: !owner && record.command ? resumeCommand(record.command) : null,
  };
}

export async function statusOf(folder: string, context: JobContext): Promise<Status> {
  const before = await openFolder(folder);
  const isBegun = before.state === 'no-manifest' && statIfPresent(join(folder, WORK_FOLDER));
  const unfinished = isBegun ? await unfinishedStatus(folder, context) : undefined;
  // The run may have ended meanwhile.
  const opened = before.manifest ? before : await openFolder(folder);
  if (opened.state === 'complete') return completeStatus(opened.manifest);
  if (unfinished) return unfinished;
  throw new InputError(
    opened.state === 'no-manifest' ? `no run has begun in ${folder}. Give the --output folder of one.` : opened.problem,
  );
}
