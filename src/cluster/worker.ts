// `worker`: labels the positions that coordinators put on a queue.

import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, UnrecoverableError } from 'bullmq';
import { type JobContext, withProgress } from '../context.js';
import { fail, InputError, ok, type Result } from '../errors.js';
import { describeEngine } from '../recipe/build.js';
import { adoptEngineOptions } from '../teacher/engine-options.js';
import type { TeacherPool } from '../teacher/pool.js';
import { earlierLabels, type OwnEngine, startEngines } from '../teacher/start.js';
import {
  type Announcement,
  announcementSchema,
  JOB_ROWS,
  type JobResult,
  jobQueue,
  parseJob,
  presenceSchema,
  RUNS_KEY,
  resultQueue,
  workersKey,
} from './messages.js';
import { RedisConnection, unlessAborted } from './redis.js';

const POLL_MS = 500;
/** A live run is unlisted for a moment after Redis restarts empty, so one missed poll does not mean that it is over. */
const POLLS_BEFORE_LEAVING = 5;
const ROWS_PER_ENGINE = 16;

export interface WorkerOptions extends OwnEngine {
  /** Stop when no run is left, instead of waiting for the next. */
  once?: boolean;
}

/** Engines for a run, or why this worker cannot serve it. */
async function enginesFor(
  run: Announcement,
  options: WorkerOptions,
  context: JobContext,
): Promise<Result<TeacherPool>> {
  try {
    const engineOptions = await adoptEngineOptions(run.recipe.engine_options, options.engineOption ?? []);
    const setup = { recipe: run.recipe, engineOptions, earlier: earlierLabels('the run', [run.build]) };
    const pool = await startEngines({ ...options, ...setup, positions: Infinity }, context);
    if (pool.build.engine_id === run.build.engine_id) return ok(pool);
    await pool.close();
    return fail(
      `it needs ${describeEngine(run.build)}, but this worker has a different engine, ${describeEngine(pool.build)}. Give the same Stockfish with --stockfish.`,
    );
  } catch (error) {
    if (error instanceof InputError) return fail(error.message);
    throw error;
  }
}

/** Works on one run until it is no longer listed. Returns the rows labelled. */
async function serveRun(
  redis: RedisConnection,
  run: Announcement,
  pool: TeacherPool,
  context: JobContext,
): Promise<number> {
  const broken = new AbortController();
  const signal = AbortSignal.any([context.signal, broken.signal]);
  const presence = { id: randomBytes(8).toString('hex'), engines: pool.size };
  const results = redis.queue(resultQueue(run.run));
  return withProgress(context, { title: 'Labelling', unit: 'rows', total: undefined }, async (progress) => {
    async function label({ id = '', data }: Job): Promise<void> {
      const requests = parseJob(data, run.recipe);
      if (!requests) {
        redis.warn('a job that is not a list of legal positions was refused');
        throw new UnrecoverableError('not a list of legal positions');
      }
      const answers = await Promise.all(requests.map((request) => pool.label(request))).catch((error: unknown) => {
        broken.abort(error);
        // Takes no more jobs, so that this one goes back to a worker that can do it.
        void worker.pause(true).catch(redis.warn);
        throw error;
      });
      await results.add('result', { job: id, build: pool.build, answers } satisfies JobResult, { jobId: id });
      progress.advance(answers.length);
    }
    const concurrency = 1 + Math.ceil((ROWS_PER_ENGINE * pool.size) / JOB_ROWS);
    const worker = redis.consume(jobQueue(run.run), concurrency, label);
    try {
      for (let absent = 0; absent < POLLS_BEFORE_LEAVING; ) {
        await unlessAborted(redis.announce(workersKey(run.run), presence), signal);
        await unlessAborted(sleep(POLL_MS), signal);
        const runs = await unlessAborted(redis.list(RUNS_KEY, announcementSchema), signal);
        absent = runs.some((listed) => listed.run === run.run) ? 0 : absent + 1;
      }
      return progress.done;
    } finally {
      const closed = worker.close();
      await pool.close();
      await redis.waitBriefly(closed, redis.withdraw(workersKey(run.run), presence));
    }
  });
}

async function leastServed(redis: RedisConnection, runs: Announcement[]): Promise<Announcement | undefined> {
  const counts = await Promise.all(
    runs.map(async ({ run }) => (await redis.list(workersKey(run), presenceSchema)).length),
  );
  return runs[counts.indexOf(Math.min(...counts))];
}

/** Serves the runs on a queue, one at a time. It ends with an error when every listed run turns it away. */
export async function runWorker(
  url: string,
  options: WorkerOptions,
  outer: JobContext,
): Promise<{ runs: number; rows: number }> {
  const { log } = outer;
  const redis = await RedisConnection.open(url, log);
  const signal = AbortSignal.any([outer.signal, redis.signal]);
  const refusals = new Map<string, string>();
  const served = { runs: 0, rows: 0 };
  try {
    for (let isWaiting = false; ; ) {
      const listed = await unlessAborted(redis.list(RUNS_KEY, announcementSchema), signal);
      const open = listed.filter(({ run }) => !refusals.has(run));
      const run = await unlessAborted(leastServed(redis, open), signal);
      if (run) {
        const pool = await enginesFor(run, options, { log, signal });
        if (pool.ok) {
          log.note(`Working on run ${run.run}`);
          served.rows += await serveRun(redis, run, pool.value, { log, signal });
          served.runs++;
        } else refusals.set(run.run, pool.reason);
      } else {
        if (served.runs && options.once) return served;
        const reasons = listed.map(({ run }) => `run ${run} turns this worker away: ${refusals.get(run)}`);
        if (reasons.length) throw new InputError(reasons.join('\n'));
        if (!isWaiting) log.note(`Queue at ${redis.host}: waiting for a run`);
        await unlessAborted(sleep(POLL_MS), signal);
      }
      isWaiting = !run;
    }
  } catch (error) {
    throw redis.explain(error);
  } finally {
    redis.close();
  }
}
