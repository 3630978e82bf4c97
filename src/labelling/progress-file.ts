// What a run says of itself in its work folder, so that `status` needs neither its lock nor its host.

import { join } from 'node:path';
import type { Log, Progress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import { ExpectedError, isSystemError, messageOf } from '../errors.js';
import { readIfPresent } from '../io/files.js';
import { seal, unseal } from '../io/hash.js';
import { type LockedFolder, writeLocked } from '../store/locked-folder.js';
import { WORK_FOLDER } from '../store/manifest.js';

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
