// `verify --replay`: labels a sample of a dataset again from its manifest alone, and compares.

import { type JobContext, withProgress } from '../context.js';
import { openShard, readChosenRows } from '../dataset/read.js';
import { type LabelFields, labelFields, labelOf, topMove } from '../dataset/row.js';
import { must, RunError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import { drawRows } from '../random.js';
import { type Build, refuseEngineChange } from '../recipe/build.js';
import { type LabelRequest, requestMaker } from '../recipe/label.js';
import type { Recipe } from '../recipe/recipe.js';
import type { DatasetManifest } from '../store/manifest.js';
import type { TeacherPool } from '../teacher/pool.js';
import { type OwnEngine, startEnginesFor } from '../teacher/start.js';
import { type Verification, verifyDataset } from './verify.js';
import type { CheckedRows } from './verify-thread.js';

const BATCH_ROWS = 2000;

export interface Replay {
  rows: number;
  /** Rows whose every score, line and probability came out the same. */
  identical: number;
  best_move_agreement: number;
  top_move_agreement: number;
  /** The `plan_index` of the first few rows that differ. */
  different: number[];
}

interface RowDigest {
  digest: string;
  best: string | null;
  top: string | undefined;
}

type StoredRow = RowDigest & { index: number; request: LabelRequest };

/** The policy is left out of the hash, since `verify` has checked that it follows from the label. */
function digestOf(fields: LabelFields): RowDigest {
  return {
    digest: sha256(JSON.stringify(labelOf(fields))),
    best: fields.best_move,
    top: topMove(fields.teacher_moves)?.move_uci,
  };
}

/** The places in the manifest of some shards, each with the numbers of some rows within it. */
type Sample = Map<number, Set<number>>;

async function readSample(
  folder: string,
  manifest: DatasetManifest,
  sample: Sample,
  signal: AbortSignal,
): Promise<StoredRow[]> {
  const requestOf = requestMaker(manifest.recipe, manifest.extra_columns);
  const stored: StoredRow[] = [];
  for (const [shard, numbers] of sample) {
    for await (const row of readChosenRows(await openShard(folder, must(manifest.shards[shard])), numbers)) {
      signal.throwIfAborted();
      stored.push({ ...digestOf(row), index: row.plan_index, request: requestOf(row) });
    }
  }
  return stored;
}

async function replayRows(rows: StoredRow[], pool: TeacherPool, recipe: Recipe, context: JobContext): Promise<Replay> {
  const same = { digest: 0, best: 0, top: 0 };
  const different: number[] = [];
  await withProgress(context, { title: 'Replaying', unit: 'rows', total: rows.length }, async (progress) => {
    async function compare(stored: StoredRow): Promise<void> {
      const result = await pool.label(stored.request);
      if (!result.ok) throw new RunError(`row ${stored.index} could not be replayed: ${result.reason}.`);
      const fresh = digestOf(labelFields(result.value, recipe));
      for (const key of ['digest', 'best', 'top'] as const) if (fresh[key] === stored[key]) same[key]++;
      if (fresh.digest !== stored.digest) different.push(stored.index);
      progress.advance();
    }
    for (let at = 0; at < rows.length; at += BATCH_ROWS)
      await Promise.all(rows.slice(at, at + BATCH_ROWS).map(compare));
  });
  return {
    rows: rows.length,
    identical: same.digest,
    best_move_agreement: same.best / rows.length,
    top_move_agreement: same.top / rows.length,
    different: different.sort((a, b) => a - b).slice(0, 20),
  };
}

/** Verifies first. Any difference in the replay is a fault, unless the dataset was made with several threads. */
export async function verifyWithReplay(
  folder: string,
  manifest: DatasetManifest,
  options: OwnEngine & { rows: number; seed: number },
  context: JobContext,
): Promise<Verification & { replay?: Replay }> {
  const pool = await startEnginesFor(manifest, options, options.rows, context);
  try {
    refuseEngineChange(folder, manifest.engine_builds, pool.build, 'leave out --replay');
    const isOwn = (build: Build | undefined): boolean => build?.engine_id === pool.build.engine_id;
    if (!manifest.engine_builds.every(isOwn))
      context.log.warn('several engines labelled this dataset; only the rows of this one are replayed.');
    // Rows are drawn by their numbers among this engine's own, and found in their shards while those are verified.
    const ownRows = manifest.engine_builds.filter(isOwn).reduce((sum, build) => sum + build.rows, 0);
    const drawn = drawRows(ownRows, options.rows, `${options.seed}:replay`);
    const sample: Sample = new Map();
    let seen = 0;
    function onRows({ shard, firstRow, build: builds }: CheckedRows): void {
      for (const [at, build] of builds.entries())
        if (isOwn(build) && drawn.has(seen++)) sample.set(shard, (sample.get(shard) ?? new Set()).add(firstRow + at));
    }
    const verification = await verifyDataset(folder, manifest, { workers: options.workers, onRows }, context);
    // Only positions that are known to be legal may go to the engine.
    if (verification.faults.length) return verification;
    const stored = await readSample(folder, manifest, sample, context.signal);
    const replay = await replayRows(stored, pool, manifest.recipe, context);
    const count = replay.rows - replay.identical;
    const fault = { fault: 'a replayed label differs', count, first: `plan_index ${replay.different[0]}` };
    return { ...verification, faults: count && manifest.deterministic ? [fault] : [], replay };
  } finally {
    await pool.close();
  }
}
