// `--queue`: sends the positions of a run to workers, and takes their labels.

import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue, Worker } from 'bullmq';
import type { JobContext } from '../context.js';
import { fail, must, ok, RunError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import type { RunOptions } from '../labelling/start.js';
import { clamp } from '../numbers.js';
import type { Build } from '../recipe/build.js';
import { type LabelRequest, packLabel } from '../recipe/label.js';
import type { Answer, Labeller } from '../teacher/pool.js';
import { type PoolOptions, startEngines } from '../teacher/start.js';
import { plural, printable } from '../text.js';
import {
  type Announcement,
  JOB_ROWS,
  jobQueue,
  presenceSchema,
  RUNS_KEY,
  resultFault,
  resultQueue,
  resultSchema,
  workersKey,
} from './messages.js';
import { RedisConnection, unlessAborted } from './redis.js';

const SWEEP_MS = 1000;
/** A job is also missing from Redis for a moment between being done and its result being read, so wait a little. */
const SWEEPS_BEFORE_RESENDING = 3;
const CONCURRENCY = { least: 4, most: 128 };

interface Outstanding {
  requests: LabelRequest[];
  missed: number;
  resolve(answers: Answer[]): void;
  reject(error: unknown): void;
}

/**
 * Gets labels from workers. BullMQ owns leases and retries; this only sends again what Redis has forgotten,
 * and takes each job's first sound result.
 */
class QueueLabeller implements Labeller {
  concurrency = CONCURRENCY.least;
  status = '';
  readonly build: Build;
  private readonly outstanding = new Map<string, Outstanding>();
  /** Tells this process's jobs from those of an earlier attempt at the same run. */
  private readonly attempt = randomBytes(6).toString('hex');
  private readonly stopped = new AbortController();
  private readonly jobs: Queue;
  private readonly results: Queue;
  private reader: Worker | undefined;
  private sent = 0;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly redis: RedisConnection,
    private readonly run: Announcement,
    private readonly context: JobContext,
  ) {
    this.build = run.build;
    this.jobs = redis.queue(jobQueue(run.run));
    this.results = redis.queue(resultQueue(run.run));
  }

  async start(): Promise<void> {
    const signal = AbortSignal.any([this.context.signal, this.redis.signal, this.stopped.signal]);
    // Drop an earlier attempt's jobs. What it finished is in checkpoints, and the rest is sent again.
    await unlessAborted(this.jobs.drain(true), signal);
    this.reader = this.redis.consume(this.results.name, 4, async ({ data }) => this.receive(data));
    this.sweepUntilStopped(signal).catch((error: unknown) =>
      this.close(signal.aborted ? signal.reason : this.redis.explain(error)),
    );
  }

  labelAll(requests: LabelRequest[]): Promise<Answer>[] {
    const answers: Promise<Answer>[] = [];
    for (let at = 0; at < requests.length; at += JOB_ROWS) {
      const own = requests.slice(at, at + JOB_ROWS);
      const id = `${this.attempt}-${this.sent++}`;
      const pending = new Promise<Answer[]>((resolve, reject) => {
        this.stopped.signal.throwIfAborted();
        this.outstanding.set(id, { requests: own, missed: 0, resolve, reject });
        this.send(id, own).catch(this.redis.warn);
      });
      answers.push(...own.map((_, index) => pending.then((all) => must(all[index]))));
    }
    return answers;
  }

  close(reason: unknown = new RunError('the queue was closed')): Promise<void> {
    this.closing ??= this.shutDown(reason);
    return this.closing;
  }

  private async shutDown(reason: unknown): Promise<void> {
    const { redis, jobs, results, reader } = this;
    this.stopped.abort(reason);
    for (const job of this.outstanding.values()) job.reject(reason);
    this.outstanding.clear();
    await redis.waitBriefly(
      reader?.close(true),
      redis.withdraw(RUNS_KEY, this.run),
      jobs.obliterate({ force: true }),
      results.obliterate({ force: true }),
    );
    redis.close();
  }

  private async send(jobId: string, requests: LabelRequest[]): Promise<void> {
    await this.jobs.add('label', { requests }, { jobId });
  }

  private async sweepUntilStopped(signal: AbortSignal): Promise<never> {
    for (;;) {
      await unlessAborted(this.sweep(), signal);
      await sleep(SWEEP_MS, undefined, { signal });
    }
  }

  private async sweep(): Promise<void> {
    const { redis, run } = this;
    await redis.announce(RUNS_KEY, run);
    const workers = await redis.list(workersKey(run.run), presenceSchema);
    const engines = workers.reduce((sum, worker) => sum + worker.engines, 0);
    const status = engines
      ? `${plural(workers.length, 'worker')} with ${plural(engines, 'engine')}`
      : 'waiting for a worker';
    if (status !== this.status) this.context.log.note(`Queue at ${redis.host}: ${status}`);
    this.status = status;
    this.concurrency = clamp(workers.length + Math.ceil(engines / 4), CONCURRENCY.least, CONCURRENCY.most);
    await Promise.all(
      Array.from(this.outstanding, async ([id, job]) => {
        job.missed = (await redis.client.exists(this.jobs.toKey(id), this.results.toKey(id))) ? 0 : job.missed + 1;
        if (job.missed >= SWEEPS_BEFORE_RESENDING && this.outstanding.has(id)) await this.send(id, job.requests);
      }),
    );
  }

  private receive(data: unknown): void {
    const result = resultSchema.safeParse(data).data;
    const job = this.outstanding.get(result?.job ?? '');
    // This is the second result of a job that ran twice.
    if (result && !job) return;
    const fault = result && job ? resultFault(result, job.requests, this.run) : 'it is malformed';
    if (fault || !result || !job) {
      this.redis.warn(`a worker's result is dropped and will be made again, because ${fault}`);
      return;
    }
    this.outstanding.delete(result.job);
    const { build } = result;
    job.resolve(
      result.answers.map((answer) =>
        answer.ok ? ok({ label: packLabel(answer.value), build }) : fail(printable(answer.reason)),
      ),
    );
  }
}

/** The coordinator starts an engine only to learn the `engine_id` that its workers must have. */
export async function openQueue(
  url: string,
  options: RunOptions & Pick<PoolOptions, 'earlier'>,
  context: JobContext,
): Promise<Labeller> {
  const redis = await RedisConnection.open(url, context.log);
  let labeller: QueueLabeller | undefined;
  try {
    const pool = await startEngines({ ...options, positions: 1 }, context);
    await pool.close();
    const { recipe } = options;
    const run = sha256(JSON.stringify([hostname(), resolve(options.output), recipe, pool.build])).slice(0, 16);
    labeller = new QueueLabeller(redis, { protocol: 1, run, recipe, build: pool.build }, context);
    await labeller.start();
    return labeller;
  } catch (error) {
    await labeller?.close(error);
    redis.close();
    throw redis.explain(error);
  }
}
