import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { JobContext } from '../context.js';
import { type RequestMaker, requestMaker } from '../dataset/request.js';
import { makeRow } from '../dataset/row.js';
import { encodeRows, type ShardLayout } from '../dataset/shard.js';
import { RunError } from '../errors.js';
import type { EnginePool } from '../labeller/pool.js';
import { startEngines } from '../labeller/start.js';
import { checkPlan, refuseInvalidRows } from '../plan/check.js';
import type { PlanRow } from '../plan-row.js';
import { refuseForeignFolder } from '../store/folder.js';
import { rangeOf, WORK_FOLDER } from '../store/manifest.js';
import { gapsIn, type Labelled, rowsIn } from './checkpoint.js';
import { type CheckedPlan, describePlan, openPlan, readEntries } from './entries.js';
import { findFinished } from './finished.js';
import { identityOf } from './identity.js';
import type { RunOptions } from './options.js';
import { checkpointsOf, isResumable, RUN_FILE } from './work.js';

const SAMPLE_ROWS = 400;
const SAMPLE_MS = 3000;

export interface Estimate {
  rows: number;
  rejected_rows: number;
  /** Rows that no earlier run has saved. */
  remaining_rows: number;
  timed_rows: number;
  workers: number;
  rows_per_second: number;
  estimated_seconds: number;
  estimated_bytes: number;
  /** With the checkpoints, just before they are removed. */
  estimated_peak_bytes: number;
}

/** Rows from all over the plan, in an order of which every beginning is spread over it too. */
async function sampleRows(checked: CheckedPlan): Promise<PlanRow[]> {
  const { first, end } = checked.findings.range;
  const step = Math.max(1, Math.floor((end - first) / SAMPLE_ROWS));
  const starts = Array.from({ length: Math.ceil((end - first) / step) }, (_, index) => first + index * step);
  const rows: PlanRow[] = [];
  const ranges = starts.map((start) => ({ first: start, end: start + 1 }));
  for await (const batch of readEntries(checked, ranges)) rows.push(...batch.filter((row) => 'fen' in row));
  const scatter = (row: PlanRow): number => (((row.index - first) / step) * 0.618034) % 1;
  return rows.sort((a, b) => scatter(a) - scatter(b));
}

async function timeRows(
  pool: EnginePool,
  rows: PlanRow[],
  requestOf: RequestMaker,
): Promise<{ labelled: Labelled[]; rate: number }> {
  const labelled: Labelled[] = [];
  const start = performance.now();
  const waiting = rows.values();
  let busyMs = 0;
  async function keepBusy(): Promise<void> {
    for (const row of waiting) {
      const result = await pool.label(requestOf(row));
      if (result.ok) labelled.push({ row, label: result.value, build: pool.build });
      if (performance.now() - start > SAMPLE_MS) break;
    }
    busyMs += performance.now() - start;
  }
  await Promise.all(Array.from({ length: pool.size }, keepBusy));
  return { labelled, rate: (1000 * labelled.length * pool.size) / busyMs };
}

/** The size of a shard of `count` rows, from that of the sample and of its first half. */
async function estimateBytes(layout: ShardLayout, labelled: Labelled[], count: number): Promise<number> {
  const rows = labelled.map(({ row, label, build }) => makeRow(row, JSON.parse(label), build.engine_id, layout.recipe));
  const half = Math.ceil(rows.length / 2);
  const sizes: number[] = [];
  for (const part of [rows, rows.slice(0, half)]) {
    let bytes = 0;
    for await (const chunk of encodeRows(layout, [part])) bytes += chunk.length;
    sizes.push(bytes);
  }
  const [whole = 0, ofHalf = 0] = sizes;
  return Math.round(whole + ((whole - ofHalf) / Math.max(1, rows.length - half)) * (count - rows.length));
}

/** Checks the plan and times a few rows. Undefined if the dataset is already complete. It writes nothing. */
export async function estimateRun(order: RunOptions, context: JobContext): Promise<Estimate | undefined> {
  const plan = await openPlan(order, context.signal);
  const identity = identityOf(plan, order);
  if (await findFinished(order, identity, context)) return undefined;
  await refuseForeignFolder(order.output, RUN_FILE);
  const work = join(order.output, WORK_FOLDER);
  const saved = (await isResumable(order.output, work, identity)) ? await checkpointsOf(work, identity).list() : [];
  const findings = await checkPlan(plan, rangeOf(identity), context);
  refuseInvalidRows(plan, findings, order.skipInvalid);
  const checked = { plan, findings, splitting: order.splitting };
  describePlan(checked, context.log);
  const sample = await sampleRows(checked);
  const pool = await startEngines({ ...order, positions: sample.length }, context);
  const { labelled, rate } = await timeRows(pool, sample, requestMaker(order.recipe, plan.extraColumns)).finally(() =>
    pool.close(),
  );
  if (!labelled.length) throw new RunError('none of the sampled rows could be labelled, so nothing can be estimated.');
  const rows = rowsIn([findings.range]) - findings.invalidRows;
  const remaining = Math.min(rows, rowsIn(gapsIn(findings.range, saved)));
  const bytes = await estimateBytes({ recipe: order.recipe, extraColumns: plan.extraColumns }, labelled, rows);
  const checkpointBytes = gzipSync(labelled.map(({ row, label }) => JSON.stringify(row) + label).join(), {
    level: 1,
  }).length;
  return {
    rows,
    rejected_rows: findings.invalidRows,
    remaining_rows: remaining,
    timed_rows: labelled.length,
    workers: pool.size,
    rows_per_second: Number(rate.toPrecision(3)),
    estimated_seconds: Math.ceil(remaining / rate),
    estimated_bytes: bytes,
    estimated_peak_bytes: bytes + Math.round((checkpointBytes / labelled.length) * rows),
  };
}
