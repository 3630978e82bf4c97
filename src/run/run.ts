import { type JobContext, withProgress } from '../context.js';
import { requestMaker } from '../dataset/request.js';
import { RunError } from '../errors.js';
import { RememberingLabeller } from '../labeller/cache.js';
import { type Labeller, poolLabeller } from '../labeller/labeller.js';
import { startEngines } from '../labeller/start.js';
import { checkPlan, listRejections, refuseInvalidRows, repeats } from '../plan/check.js';
import type { Rejection, RowRange } from '../plan-row.js';
import type { Build } from '../recipe/build.js';
import { clearWork, guarded, type LockedFolder, refuseForeignFolder, withLockedFolder } from '../store/folder.js';
import { defaultShardRows, type Manifest, rangeOf } from '../store/manifest.js';
import { formatCount, plural } from '../text.js';
import { locateEngine } from '../uci/locate.js';
import { type Checkpoints, gapsIn, type Outcome, rowsIn } from './checkpoint.js';
import { type CheckedPlan, describePlan, openPlan, readEntries } from './entries.js';
import { clearLeftovers, findFinished } from './finished.js';
import { identityOf, type RunIdentity, refuseEngineChange } from './identity.js';
import { labelUnits } from './label-rows.js';
import type { RunOptions } from './options.js';
import { type EarlierDataset, learnLabels, openForReuse } from './reuse.js';
import { Assembly } from './shard-writer.js';
import { auditCheckpoints, beginRun, checkpointsOf, isResumable, loadFindings, RUN_FILE } from './work.js';

const MAX_PASSES = 4;

export interface RunResult {
  manifest: Manifest;
  /** The dataset was complete before this run began. */
  wasFinished: boolean;
  /** Rows that this run dealt with; an earlier one did the rest. */
  newRows: number;
  /** Those of them that needed no search, being repeats or in an earlier dataset. */
  reusedRows: number;
}

/** One run in a folder that it holds: plan rows in, checkpoints, then a dataset out. */
class Run {
  newRows = 0;
  reusedRows = 0;
  private readonly checkpoints: Checkpoints;
  private readonly shardRows: number;

  constructor(
    private readonly order: RunOptions,
    private readonly checked: CheckedPlan,
    private readonly identity: RunIdentity,
    private readonly earlier: EarlierDataset[],
    private readonly locked: LockedFolder,
    private readonly context: JobContext,
  ) {
    this.checkpoints = checkpointsOf(locked.work, identity);
    this.shardRows = order.shardRows ?? defaultShardRows(checked.plan.rows);
  }

  /** Labels what is missing and assembles the dataset. Undefined if a checkpoint proved damaged on the way. */
  async pass(auditAll: boolean): Promise<Manifest | undefined> {
    const { locked, checkpoints, shardRows, context, identity } = this;
    const { plan, findings } = this.checked;
    const saved = await auditCheckpoints(locked, checkpoints, auditAll ? Infinity : shardRows, context);
    const gaps = gapsIn(findings.range, saved);
    if (saved.length) context.log.note(`Resuming: ${plural(rowsIn(saved), 'row')} already done`);
    const layout = { recipe: identity.recipe, extraColumns: plan.extraColumns };
    const assembly = new Assembly({ locked, checkpoints, layout, shardRows }, findings.range, saved, context.signal);
    try {
      if (gaps.length) await this.fill(gaps, saved, assembly);
      else await beginRun(locked, identity, findings);
      await plan.fingerprint.assertUnchanged();
      const writing = { title: 'Writing shards', unit: 'rows', total: undefined } as const;
      return await withProgress(context.log, writing, () =>
        assembly.finish({ ...identity, shard_rows: shardRows, license: this.order.license }),
      );
    } finally {
      await assembly.stop();
    }
  }

  private async fill(gaps: RowRange[], saved: RowRange[], assembly: Assembly): Promise<void> {
    const { order, checked, locked, checkpoints } = this;
    const context = { ...this.context, signal: AbortSignal.any([this.context.signal, assembly.signal]) };
    const save = async (range: RowRange, outcomes: Outcome[]): Promise<void> => {
      await checkpoints.write(range, outcomes, guarded(locked));
      this.newRows += outcomes.length;
      assembly.add([range]);
    };
    const searcher =
      (await order.openLabeller?.(context)) ??
      poolLabeller(await startEngines({ ...order, positions: rowsIn(gaps) }, context));
    const capacity = this.earlier.reduce((sum, { manifest }) => sum + manifest.rows, checked.findings.repeatingRows);
    const labeller = new RememberingLabeller(searcher, capacity);
    try {
      if (!order.allowEngineChange) {
        refuseEngineChange(
          locked.folder,
          this.buildsOf(saved),
          labeller.build,
          'mix the two with --allow-engine-change',
        );
      }
      for (const dataset of this.earlier) await learnLabels(dataset, order.recipe, labeller, context);
      await beginRun(locked, this.identity, checked.findings);
      const failures = await this.label(labeller, gaps, save, context);
      this.refuseFailures(failures);
      // Set aside only now: had the engine proved broken, these rows would not have been to blame.
      for (const failure of failures) await save({ first: failure.plan_index, end: failure.plan_index + 1 }, [failure]);
    } finally {
      await labeller.close();
      labeller.forget();
      this.reusedRows += labeller.recalled;
    }
  }

  private label(
    labeller: Labeller,
    gaps: RowRange[],
    save: (range: RowRange, outcomes: Outcome[]) => Promise<void>,
    { log, signal }: JobContext,
  ): Promise<Rejection[]> {
    const { checked, order } = this;
    const total = rowsIn([checked.findings.range]);
    const requestOf = requestMaker(order.recipe, checked.plan.extraColumns);
    let done = total - rowsIn(gaps);
    return withProgress(log, { title: 'Labelling', unit: 'rows', total, done }, (progress) =>
      labelUnits({
        entries: readEntries(checked, gaps),
        unitRows: order.checkpointRows,
        labeller,
        requestOf: (row) => ({ ...requestOf(row), repeats: repeats(checked.findings, row.index) }),
        save,
        onRow: () => progress.update(++done, labeller.status),
        onFailure: ({ plan_index, input, reason }) => log.warn(`row ${plan_index} (${input}): ${reason}.`),
        signal,
      }),
    );
  }

  private buildsOf(saved: RowRange[]): Build[] {
    const builds = new Map<string, Build>();
    for (const range of saved)
      for (const build of this.checkpoints.readHeader(range).builds) builds.set(build.engine_id, build);
    return [...builds.values()];
  }

  private refuseFailures(failures: Rejection[]): void {
    const { plan, findings } = this.checked;
    const others = rowsIn([findings.range]) - findings.invalidRows - failures.length;
    if (!failures.length || (this.order.skipInvalid && others > 0)) return;
    throw new RunError(
      `the engine could not label ${plural(failures.length, 'position')}:\n${listRejections(plan, failures, failures.length)}\n` +
        `The other ${formatCount(others)} are saved. Run the same command to try again; add --engine-timeout if ` +
        'the engine is only slow, or --skip-invalid to set these rows aside.',
    );
  }
}

/** Labels a plan into a dataset folder, or continues to. */
export async function labelPlan(order: RunOptions, context: JobContext): Promise<RunResult> {
  const plan = await openPlan(order, context.signal);
  const identity = identityOf(plan, order);
  const finished = await findFinished(order, identity, context);
  if (finished) {
    await clearLeftovers(order.output, context);
    return { manifest: finished, wasFinished: true, newRows: 0, reusedRows: 0 };
  }
  await refuseForeignFolder(order.output, RUN_FILE);
  // A wrong path is better reported before a long plan check than after it.
  locateEngine(order.stockfish, order.recipe.threads);
  const datasets = await Promise.all((order.reuse ?? []).map((folder) => openForReuse(folder, order.recipe)));
  return withLockedFolder(order.output, context, async (locked, context) => {
    // Another run may have finished while we waited for its lock.
    const justFinished = await findFinished(order, identity, context);
    if (justFinished)
      return clearWork(locked).then(() => ({ manifest: justFinished, wasFinished: true, newRows: 0, reusedRows: 0 }));
    const earlier = (await isResumable(locked.folder, locked.work, identity))
      ? await loadFindings(locked.work, identity)
      : undefined;
    const findings = earlier ?? (await checkPlan(plan, rangeOf(identity), context));
    refuseInvalidRows(plan, findings, order.skipInvalid);
    const checked = { plan, findings, splitting: order.splitting };
    describePlan(checked, context.log);
    const run = new Run(order, checked, identity, datasets, locked, context);
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const manifest = await run.pass(pass > 0);
      if (!manifest) continue;
      await clearWork(locked);
      return { manifest, wasFinished: false, newRows: run.newRows, reusedRows: run.reusedRows };
    }
    throw new RunError(
      `checkpoints in ${locked.work} keep getting damaged. Check the disk, or move the folder to another.`,
    );
  });
}
