// The main job: labels a plan into a dataset folder, or continues to.

import { type JobContext, withProgress } from '../context.js';
import type { Rejection } from '../dataset/rejections.js';
import { namedEngine } from '../engine/choose.js';
import { RunError } from '../errors.js';
import { gapsIn, type RowRange, rowsIn } from '../io/ranges.js';
import { type CheckedPlan, listRejections } from '../plan/check.js';
import { refuseEngineChange } from '../recipe/build.js';
import { clearWork, type LockedFolder, removeLeftoverWork, withLockedFolder } from '../store/folder.js';
import { type DatasetManifest, defaultShardRows } from '../store/manifest.js';
import { startEngines } from '../teacher/start.js';
import { formatCount, plural } from '../text.js';
import { LabelCache } from './cache.js';
import type { Checkpoints, RowOutcome } from './checkpoint.js';
import { labelRows } from './label-rows.js';
import { ProgressFile } from './progress-file.js';
import { checkpointsOf, type RunIdentity, recordRun } from './record.js';
import { labelsToAgreeWith, openForReuse, type ReusableDataset, reuseLabels } from './reuse.js';
import { ShardWriter } from './shard-writer.js';
import { checkRunPlan, findCompleteDataset, holdoutOfRun, openRun, type RunOptions } from './start.js';

const MAX_PASSES = 4;

export interface RunResult {
  manifest: DatasetManifest;
  /** The dataset was complete before this run began. */
  wasComplete: boolean;
  /** Rows that this run dealt with; an earlier one did the rest. */
  newRows: number;
  /** Those of them that needed no search, being repeats or in an earlier dataset. */
  reusedRows: number;
}

/** One run in a folder that it has locked: plan rows in, checkpoints, then a dataset out. */
class Run {
  newRows = 0;
  reusedRows = 0;
  private readonly checkpoints: Checkpoints;

  constructor(
    private readonly options: RunOptions,
    private readonly checked: CheckedPlan,
    private readonly identity: RunIdentity,
    private readonly reusable: ReusableDataset[],
    private readonly locked: LockedFolder,
    private readonly context: JobContext,
  ) {
    this.checkpoints = checkpointsOf(locked.folder, identity);
  }

  /** Labels what is missing and writes the dataset. Undefined if a checkpoint proved damaged on the way. */
  async pass(readAllCheckpoints: boolean): Promise<DatasetManifest | undefined> {
    const { options, locked, checkpoints, context, identity } = this;
    const { plan, check } = this.checked;
    const shardRows = options.shardRows ?? defaultShardRows(plan.rows);
    const saved = await checkpoints.keepSound(locked, readAllCheckpoints ? Infinity : shardRows, context);
    const gaps = gapsIn(check.range, saved);
    if (saved.length) context.log.note(`Resuming: ${plural(rowsIn(saved), 'row')} already done`);
    const splits_from_plan = check.givesAllSplits || undefined;
    const origin = {
      ...identity,
      holdout: holdoutOfRun(identity, this.checked),
      splits_from_plan,
      shard_rows: shardRows,
      license: options.license,
    };
    const setup = { locked, checkpoints, origin, extraColumns: plan.extraColumns };
    const writer = new ShardWriter(setup, check.range, saved, context.signal);
    try {
      if (gaps.length) await this.fill(gaps, saved, writer);
      else await recordRun(locked, identity, check, options.command);
      await plan.assertUnchanged();
      return await withProgress(context, { title: 'Writing shards', unit: 'rows', total: undefined }, () =>
        writer.complete(),
      );
    } finally {
      await writer.stop();
    }
  }

  private async fill(gaps: RowRange[], saved: RowRange[], writer: ShardWriter): Promise<void> {
    const { options, checked, locked, checkpoints, reusable } = this;
    const { recipe } = options;
    const context = { ...this.context, signal: AbortSignal.any([this.context.signal, writer.signal]) };
    const save = async (range: RowRange, outcomes: RowOutcome[]): Promise<void> => {
      await checkpoints.write(locked, range, outcomes);
      this.newRows += outcomes.length;
      writer.add([range]);
    };
    const builds = checkpoints.buildsOf(saved);
    const earlier = labelsToAgreeWith(locked.folder, builds, reusable);
    const labeller =
      (await options.openLabeller?.(earlier, context)) ??
      (await startEngines({ ...options, earlier, positions: rowsIn(gaps) }, context));
    const cache = new LabelCache(
      labeller,
      reusable.reduce((sum, { manifest }) => sum + manifest.rows, checked.check.repeatingRows),
    );
    const progressFile = new ProgressFile(locked, context.log);
    try {
      if (!options.allowEngineChange) {
        refuseEngineChange(locked.folder, builds, labeller.build, 'mix the two with --allow-engine-change');
      }
      for (const dataset of reusable) await reuseLabels(dataset, options, cache, context);
      await recordRun(locked, this.identity, checked.check, options.command);
      const total = rowsIn([checked.check.range]);
      const task = { title: 'Labelling', unit: 'rows', total, done: total - rowsIn(gaps) } as const;
      const failures = await labelRows(
        { task, checked, recipe, gaps, unitRows: options.checkpointRows, cache, save, watcher: progressFile },
        context,
      );
      this.refuseFailures(failures);
      // Failed rows are set aside only now. If the engine had turned out to be broken, they would deserve another try.
      for (const failure of failures) await save({ first: failure.plan_index, end: failure.plan_index + 1 }, [failure]);
      await progressFile.stop();
    } catch (error) {
      await progressFile.stop(error);
      throw error;
    } finally {
      await labeller.close();
      cache.close();
      this.reusedRows += cache.hits;
    }
  }

  private refuseFailures(failures: Rejection[]): void {
    const { plan, check } = this.checked;
    const others = rowsIn([check.range]) - check.invalidRows - failures.length;
    if (!failures.length || (this.options.skipInvalid && others > 0)) return;
    throw new RunError(
      `the engine could not label ${plural(failures.length, 'position')}:\n${listRejections(plan, failures, failures.length)}\n` +
        `The other ${formatCount(others)} are saved. Run the same command to try again; add --engine-timeout if ` +
        'the engine is only slow, or --skip-invalid to set these rows aside.',
    );
  }
}

const nothingToDo = (manifest: DatasetManifest): RunResult => ({
  manifest,
  wasComplete: true,
  newRows: 0,
  reusedRows: 0,
});

export async function labelPlan(options: RunOptions, outer: JobContext): Promise<RunResult> {
  const opened = await openRun(options, outer);
  if (opened.complete) {
    await removeLeftoverWork(options.output, outer);
    return nothingToDo(opened.complete);
  }
  // A wrong path is better reported before a long plan check than after it.
  namedEngine(options.stockfish, options.recipe.threads);
  const reusable = await Promise.all((options.reuse ?? []).map((folder) => openForReuse(folder, options.recipe)));
  return withLockedFolder(options.output, outer, async (locked, context) => {
    // Another run may have completed the dataset while we waited for its lock.
    const complete = await findCompleteDataset(options, opened.identity, context);
    if (complete) {
      await clearWork(locked);
      return nothingToDo(complete);
    }
    const checked = await checkRunPlan(opened, options, context);
    const run = new Run(options, checked, opened.identity, reusable, locked, context);
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const manifest = await run.pass(pass > 0);
      if (!manifest) continue;
      await clearWork(locked);
      return { manifest, wasComplete: false, newRows: run.newRows, reusedRows: run.reusedRows };
    }
    throw new RunError(
      `checkpoints in ${locked.work} keep getting damaged. Check the disk, or move the folder to another.`,
    );
  });
}
