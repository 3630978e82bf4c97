// What a run records in its work folder: its plan and recipe, so that it is never continued with others, and its
// progress, so that `status` needs neither its lock nor its host.

import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Log, Progress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import { ExpectedError, InputError, isSystemError, messageOf } from '../errors.js';
import { makeFolder } from '../io/durable.js';
import { readIfPresent } from '../io/files.js';
import { seal, sha256, unseal } from '../io/hash.js';
import type { PlanCheck } from '../plan/check.js';
import { recipeDifferences } from '../recipe/recipe.js';
import { type DatasetFields, WORK_FOLDER } from '../store/manifest.js';
import { type LockedFolder, writeLocked } from '../store/write.js';
import { plural, printable } from '../text.js';
import { Checkpoints } from './checkpoint.js';

/** What must stay the same for a run to continue. */
export type RunIdentity = Pick<
  DatasetFields,
  'input_plan' | 'plan_reader' | 'game_column' | 'holdout' | 'sampling' | 'recipe' | 'splitting' | 'part'
>;

/** The plan's name is left out: a plan may be moved or renamed. */
export function runKey({ input_plan, recipe, splitting, part }: RunIdentity): string {
  return sha256(
    JSON.stringify([input_plan.sha256, recipe, splitting.splits, splitting.split_seed, part?.first_row, part?.end_row]),
  );
}

export function identityDifferences(before: RunIdentity, now: RunIdentity): string[] {
  const planOf = ({ input_plan: plan }: RunIdentity): string =>
    `${printable(plan.file)} (${plural(plan.rows, 'row')}, SHA-256 ${plan.sha256.slice(0, 12)})`;
  const sliceOf = ({ part }: RunIdentity): string => (part ? `${part.index}/${part.count}` : 'not given');
  const changed = (what: string, was: unknown, is: unknown): string[] =>
    String(was) === String(is) ? [] : [`${what} was ${was}, now ${is}`];
  return [
    ...(before.input_plan.sha256 === now.input_plan.sha256
      ? []
      : [`the plan was ${planOf(before)}, now ${planOf(now)}`]),
    ...recipeDifferences(before.recipe, now.recipe),
    ...changed('--part', sliceOf(before), sliceOf(now)),
    ...changed('--splits', before.splitting.splits, now.splitting.splits),
    ...changed('--split-seed', before.splitting.split_seed, now.splitting.split_seed),
  ];
}

export function refuseDifferences(folder: string, differences: string[]): void {
  if (!differences.length) return;
  throw new InputError(
    `${folder} holds labels from another plan or recipe:\n${differences.map((line) => `  ${line}`).join('\n')}\n` +
      'Use the earlier settings, or choose another --output.',
  );
}

/** Its presence marks a folder as an unfinished run of ours. */
export const RUN_FILE = 'run.json';
const CHECK_FILE = 'plan-check.json';
/** Raise it when plans are read differently. `migrate.ts` then rewrites the runs that were begun before. */
export const WORK_VERSION = 3;

/** A command line, and the folder that it was typed in. */
export interface TypedCommand {
  text: string;
  cwd: string;
}

/** The command and the count are for `status`. Version 1 has neither. */
export type RunRecord = RunIdentity & { version: number; command?: TypedCommand; invalidRows?: number };
type SavedCheck = Omit<PlanCheck, 'marks'> & { run: string; marks: string };

/** Of the run that was begun in this folder, if any. */
export async function loadRunRecord(folder: string): Promise<RunRecord | undefined> {
  return unseal<RunRecord>((await readIfPresent(join(folder, WORK_FOLDER, RUN_FILE))) ?? '');
}

/** As `loadRunRecord`, but refuses a run that cannot be continued with this plan and recipe. */
export async function loadRunToContinue(folder: string, identity: RunIdentity): Promise<RunRecord | undefined> {
  const record = await loadRunRecord(folder);
  if (!record) return undefined;
  if (record.version > WORK_VERSION)
    throw new InputError(`${folder} was begun by a newer gen-policy. Upgrade to continue.`);
  refuseDifferences(folder, identityDifferences(record, identity));
  return record;
}

export function checkpointsOf(folder: string, identity: RunIdentity): Checkpoints {
  return new Checkpoints(join(folder, WORK_FOLDER, 'checkpoints'), runKey(identity));
}

/** Undefined if the plan must be checked again. */
export async function loadPlanCheck(folder: string, record: RunRecord): Promise<PlanCheck | undefined> {
  if (record.version < WORK_VERSION) return undefined;
  const saved = unseal<SavedCheck>((await readIfPresent(join(folder, WORK_FOLDER, CHECK_FILE))) ?? '');
  if (saved?.run !== runKey(record)) return undefined;
  return { ...saved, marks: gunzipSync(Buffer.from(saved.marks, 'base64')) };
}

/** Call this before any label is saved. */
export async function recordRun(
  locked: LockedFolder,
  identity: RunIdentity,
  check: PlanCheck,
  command: TypedCommand,
): Promise<void> {
  const record: RunRecord = { version: WORK_VERSION, ...identity, command, invalidRows: check.invalidRows };
  const marks = gzipSync(check.marks, { level: 1 }).toString('base64');
  const saved: SavedCheck = { ...check, run: runKey(identity), marks };
  await writeLocked(locked, join(locked.work, RUN_FILE), seal(record));
  await writeLocked(locked, join(locked.work, CHECK_FILE), seal(saved));
  await makeFolder(checkpointsOf(locked.folder, identity).folder);
}

const FILE = 'progress.json';
const REPORT_MS = 2000;
/** The rate is that of the last ten minutes, since cached rows make a run's start quicker than its rest. */
const RATE_REPORTS = 300;

interface ProgressReport {
  /** The text of its writer's lock, which tells it from an earlier run's report. */
  lock: string;
  rowsDone: number;
  rowsPerSecond: number | null;
  /** Rows that the engine kept failing on. */
  failures: number;
  lastFailure: string | null;
  /** What ended the run. */
  error: string | null;
}

export async function loadProgress(folder: string): Promise<ProgressReport | undefined> {
  return unseal<ProgressReport>((await readIfPresent(join(folder, WORK_FOLDER, FILE))) ?? '');
}

/** Reports until the function that it returns is called. That takes the error that ended the labelling, if one did. */
export function reportProgress(
  locked: LockedFolder,
  progress: Progress,
  failures: readonly Rejection[],
  log: Log,
): (error?: unknown) => Promise<void> {
  const history: { ms: number; done: number }[] = [];
  let writing: Promise<void> | undefined;
  let hasWarned = false;

  async function write(error: string | null): Promise<void> {
    const now = { ms: performance.now(), done: progress.done };
    if (history.push(now) > RATE_REPORTS) history.shift();
    const [then = now] = history;
    const last = failures.at(-1);
    const report: ProgressReport = {
      lock: locked.claim.text,
      rowsDone: now.done,
      rowsPerSecond: now.done > then.done ? (1000 * (now.done - then.done)) / (now.ms - then.ms) : null,
      failures: failures.length,
      lastFailure: last ? `row ${last.plan_index} (${last.input}): ${last.reason}` : null,
      error,
    };
    try {
      await writeLocked(locked, join(locked.work, FILE), seal(report));
    } catch (cause) {
      // No label depends on this file, so the run goes on.
      if (!hasWarned) log.warn(`\`gen-policy status\` may lag behind this run: ${messageOf(cause)}`);
      hasWarned = true;
    }
  }

  function writeUnlessBusy(): void {
    writing ??= write(null).finally(() => {
      writing = undefined;
    });
  }

  writeUnlessBusy();
  const timer = setInterval(writeUnlessBusy, REPORT_MS).unref();
  return async (error) => {
    clearInterval(timer);
    await writing;
    if (error === undefined) return;
    // If this write fails, it is likely for the same cause as the run, which is reported anyway.
    hasWarned = true;
    await write(error instanceof ExpectedError || isSystemError(error) ? error.message : null);
  };
}
