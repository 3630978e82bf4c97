// What a run says of itself in its work folder, so that `status` needs neither its lock nor its host.

import { join } from 'node:path';
import type { Log, Progress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import { ExpectedError, isSystemError, messageOf } from '../errors.js';
import { readIfPresent } from '../io/files.js';
import { seal, unseal } from '../io/hash.js';
import { type LockedFolder, writeLocked } from '../store/folder.js';
import { WORK_FOLDER } from '../store/manifest.js';

const FILE = 'progress.json';
const REPORT_MS = 2000;
/** The rate is that of the last ten minutes, since cached rows make a run's start quicker than its rest. */
const RATE_REPORTS = 300;

export interface ProgressReport {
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

export class ProgressFile {
  private readonly history: { ms: number; done: number }[] = [];
  private watched: { progress: Progress; failures: readonly Rejection[] } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> | undefined;
  private hasWarned = false;

  constructor(
    private readonly locked: LockedFolder,
    private readonly log: Log,
  ) {}

  watch(progress: Progress, failures: readonly Rejection[]): void {
    this.watched = { progress, failures };
    const report = (): void => {
      this.writing ??= this.write(null).finally(() => {
        this.writing = undefined;
      });
    };
    report();
    this.timer = setInterval(report, REPORT_MS).unref();
  }

  /** Says what ended the labelling, if something did. */
  async stop(error?: unknown): Promise<void> {
    clearInterval(this.timer);
    await this.writing;
    if (error === undefined) return;
    // The error that ends the run is reported anyway, and is likely this write's too.
    this.hasWarned = true;
    await this.write(error instanceof ExpectedError || isSystemError(error) ? error.message : null);
  }

  private async write(error: string | null): Promise<void> {
    if (!this.watched) return;
    const { progress, failures } = this.watched;
    const now = { ms: performance.now(), done: progress.done };
    if (this.history.push(now) > RATE_REPORTS) this.history.shift();
    const [then = now] = this.history;
    const last = failures.at(-1);
    const report: ProgressReport = {
      lock: this.locked.claim.text,
      rowsDone: now.done,
      rowsPerSecond: now.done > then.done ? (1000 * (now.done - then.done)) / (now.ms - then.ms) : null,
      failures: failures.length,
      lastFailure: last ? `row ${last.plan_index} (${last.input}): ${last.reason}` : null,
      error,
    };
    try {
      await writeLocked(this.locked, join(this.locked.work, FILE), seal(report));
    } catch (cause) {
      // No label depends on this file, so the run goes on.
      if (!this.hasWarned) this.log.warn(`\`gen-policy status\` may lag behind this run: ${messageOf(cause)}`);
      this.hasWarned = true;
    }
  }
}
