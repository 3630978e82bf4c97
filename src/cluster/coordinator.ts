import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import type { JobContext } from '../context.js';
import { fail, messageOf, must, ok, RunError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import type { Answer, Labeller } from '../labeller/labeller.js';
import { startEngines } from '../labeller/start.js';
import type { Build } from '../recipe/build.js';
import type { LabelRequest } from '../recipe/label.js';
import type { RunOptions } from '../run/options.js';
import { plural, printable } from '../text.js';
import {
  type Announcement,
  JOB_ROWS,
  jobQueue,
  presenceSchema,
  QUEUE_OPTIONS,
  RUNS_KEY,
  resultFault,
  resultQueue,
  resultSchema,
  WORKER_OPTIONS,
  workersKey,
} from './messages.js';
import { Connection, unlessAborted } from './redis.js';

const SWEEP_MS = 1000;
/** A job that was just done is also missing, until its result is read. */
const SWEEPS_BEFORE_RESENDING = 3;
const WIDTH = { least: 4, most: 128 };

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
  width = WIDTH.least;
  status = '';
  private readonly outstanding = new Map<string, Outstanding>();
  /** Tells this process's jobs from those of an earlier attempt at the same run. */
  private readonly attempt = randomBytes(6).toString('hex');
  private readonly stopped = new AbortController();
  private readonly jobs: Queue;
  private readonly results: Queue;
  private readonly reader: Worker;
  private sent = 0;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly link: Connection,
    private readonly run: Announcement,
    private readonly context: JobContext,
  ) {
    const connection = link.redis;
    this.jobs = new Queue(jobQueue(run.run), { ...QUEUE_OPTIONS, connection }).on('error', link.warn);
    this.results = new Queue(resultQueue(run.run), { ...QUEUE_OPTIONS, connection }).on('error', link.warn);
    const options = { ...WORKER_OPTIONS, connection, concurrency: 4, autorun: false };
    this.reader = new Worker(resultQueue(run.run), async ({ data }) => this.receive(data), options).on(
      'error',
      link.warn,
    );
  }

  get build(): Build {
    return this.run.build;
  }

  async start(): Promise<void> {
    const signal = AbortSignal.any([this.context.signal, this.link.signal, this.stopped.signal]);
    // What an earlier attempt left is of no use: its finished work is on disk.
    await unlessAborted(this.jobs.drain(true), signal);
    this.reader.run().catch(this.link.warn);
    this.keepWatch(signal).catch((error: unknown) => this.close(signal.aborted ? signal.reason : this.refusal(error)));
  }

  label(requests: LabelRequest[]): Promise<Answer>[] {
    const answers: Promise<Answer>[] = [];
    for (let at = 0; at < requests.length; at += JOB_ROWS) {
      const own = requests.slice(at, at + JOB_ROWS).map(({ fen, played }) => ({ fen, played }));
      const id = `${this.attempt}-${this.sent++}`;
      const pending = new Promise<Answer[]>((resolve, reject) => {
        this.stopped.signal.throwIfAborted();
        this.outstanding.set(id, { requests: own, missed: 0, resolve, reject });
        this.send(id, own).catch(this.link.warn);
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
    const { link, jobs, results, reader } = this;
    this.stopped.abort(reason);
    for (const job of this.outstanding.values()) job.reject(reason);
    this.outstanding.clear();
    await link.waitBriefly(
      reader.close(true),
      link.withdraw(RUNS_KEY, this.run),
      jobs.obliterate({ force: true }),
      results.obliterate({ force: true }),
    );
    link.close();
  }

  private refusal(error: unknown): RunError {
    return new RunError(
      `Redis at ${this.link.host} refused a command (${printable(messageOf(error))}). Mend that, then run the same command again.`,
    );
  }

  private async send(jobId: string, requests: LabelRequest[]): Promise<void> {
    await this.jobs.add('label', { requests }, { jobId });
  }

  private async keepWatch(signal: AbortSignal): Promise<never> {
    for (;;) {
      await unlessAborted(this.sweep(), signal);
      await sleep(SWEEP_MS, undefined, { signal });
    }
  }

  private async sweep(): Promise<void> {
    const { link, run } = this;
    await link.announce(RUNS_KEY, run);
    const workers = await link.list(workersKey(run.run), presenceSchema);
    const engines = workers.reduce((sum, worker) => sum + worker.engines, 0);
    const status = engines
      ? `${plural(workers.length, 'worker')} with ${plural(engines, 'engine')}`
      : 'waiting for a worker';
    if (status !== this.status) this.context.log.note(`Queue at ${link.host}: ${status}`);
    this.status = status;
    this.width = Math.max(WIDTH.least, Math.min(WIDTH.most, workers.length + Math.ceil(engines / 4)));
    await Promise.all(
      Array.from(this.outstanding, async ([id, job]) => {
        job.missed = (await link.redis.exists(this.jobs.toKey(id), this.results.toKey(id))) ? 0 : job.missed + 1;
        if (job.missed >= SWEEPS_BEFORE_RESENDING && this.outstanding.has(id)) await this.send(id, job.requests);
      }),
    );
  }

  private receive(data: unknown): void {
    const result = resultSchema.safeParse(data).data;
    const job = this.outstanding.get(result?.job ?? '');
    // A job that ran twice has been answered already.
    if (result && !job) return;
    const fault = result && job ? resultFault(result, job.requests, this.run) : 'it is malformed';
    if (fault || !result || !job) {
      this.link.warn(new Error(`a worker's result is dropped and will be made again, because ${fault}`));
      return;
    }
    this.outstanding.delete(result.job);
    const { build } = result;
    job.resolve(
      result.answers.map((answer) =>
        answer.ok ? ok({ label: JSON.stringify(answer.value), build }) : fail(printable(answer.reason)),
      ),
    );
  }
}

/** The coordinator's own engine only says which `engine_id` workers must have. */
export async function openQueue(url: string, order: RunOptions, context: JobContext): Promise<Labeller> {
  const link = await Connection.open(url, context.log);
  let labeller: QueueLabeller | undefined;
  try {
    const pool = await startEngines({ ...order, positions: 1 }, context);
    await pool.close();
    const { recipe } = order;
    const run = sha256(JSON.stringify([hostname(), resolve(order.output), recipe, pool.build])).slice(0, 16);
    labeller = new QueueLabeller(link, { protocol: 1, run, recipe, build: pool.build }, context);
    await labeller.start();
    return labeller;
  } catch (error) {
    await labeller?.close(error);
    link.close();
    throw error;
  }
}
