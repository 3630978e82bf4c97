// `verify --replay`: labels a sample of a dataset again from its manifest alone, and compares.

import { type JobContext, withProgress } from '../context.js';
import { openShard, readChosenRows } from '../dataset/reader.js';
import { type LabelFields, labelFields, labelOf, topMove } from '../dataset/row.js';
import { must, RunError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import { drawRows } from '../random.js';
import { refuseEngineChange } from '../recipe/build.js';
import { type LabelRequest, requestMaker } from '../recipe/label.js';
import type { DatasetManifest } from '../store/manifest.js';
import type { EnginePool } from '../teacher/pool.js';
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

/** Draws rows of one engine evenly from a stream, then labels them again. */
class ReplaySample {
  /** The numbers of the drawn rows within each shard. */
  private readonly drawn = new Map<number, Set<number>>();
  /** The same rows, by their numbers among the engine's own. */
  private readonly wanted: Set<number>;
  private offered = 0;

  constructor(
    private readonly manifest: DatasetManifest,
    private readonly pool: EnginePool,
    size: number,
    seed: number,
  ) {
    const own = manifest.engine_builds.filter((build) => build.engine_id === pool.build.engine_id);
    const rows = own.reduce((sum, build) => sum + build.rows, 0);
    this.wanted = drawRows(rows, size, `${seed}:replay`);
  }

  offer({ shard, firstRow, build }: CheckedRows): void {
    for (const [at, own] of build.entries()) {
      if (own?.engine_id !== this.pool.build.engine_id) continue;
      if (!this.wanted.has(this.offered++)) continue;
      this.drawn.set(shard, (this.drawn.get(shard) ?? new Set<number>()).add(firstRow + at));
    }
  }

  private async read(folder: string, signal: AbortSignal): Promise<StoredRow[]> {
    const { recipe, extra_columns, shards } = this.manifest;
    const requestOf = requestMaker(recipe, extra_columns);
    const stored: StoredRow[] = [];
    for (const [shard, numbers] of this.drawn) {
      for await (const row of readChosenRows(await openShard(folder, must(shards[shard])), numbers)) {
        signal.throwIfAborted();
        stored.push({ ...digestOf(row), index: row.plan_index, request: requestOf(row) });
      }
    }
    return stored;
  }

  /** Only for a dataset without faults, since its positions go to the engine. */
  async replay(folder: string, context: JobContext): Promise<Replay> {
    const { pool, manifest } = this;
    const drawn = await this.read(folder, context.signal);
    const same = { digest: 0, best: 0, top: 0 };
    const different: number[] = [];
    await withProgress(context, { title: 'Replaying', unit: 'rows', total: drawn.length }, async (progress) => {
      async function compare(stored: StoredRow): Promise<void> {
        const result = await pool.label(stored.request);
        if (!result.ok) throw new RunError(`row ${stored.index} could not be replayed: ${result.reason}.`);
        const fresh = digestOf(labelFields(result.value, manifest.recipe));
        for (const key of ['digest', 'best', 'top'] as const) if (fresh[key] === stored[key]) same[key]++;
        if (fresh.digest !== stored.digest) different.push(stored.index);
        progress.advance();
      }
      for (let at = 0; at < drawn.length; at += BATCH_ROWS)
        await Promise.all(drawn.slice(at, at + BATCH_ROWS).map(compare));
    });
    return {
      rows: drawn.length,
      identical: same.digest,
      best_move_agreement: same.best / drawn.length,
      top_move_agreement: same.top / drawn.length,
      different: different.sort((a, b) => a - b).slice(0, 20),
    };
  }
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
    if (manifest.engine_builds.some((build) => build.engine_id !== pool.build.engine_id)) {
      context.log.warn('several engines labelled this dataset; only the rows of this one are replayed.');
    }
    const sample = new ReplaySample(manifest, pool, options.rows, options.seed);
    const verification = await verifyDataset(
      folder,
      manifest,
      { workers: options.workers, onRows: (rows) => sample.offer(rows) },
      context,
    );
    if (verification.faults.length) return verification;
    const replay = await sample.replay(folder, context);
    const count = replay.rows - replay.identical;
    const fault = { fault: 'a replayed label differs', count, first: `plan_index ${replay.different[0]}` };
    return { ...verification, faults: count && manifest.deterministic ? [fault] : [], replay };
  } finally {
    await pool.close();
  }
}
