// Labels on this machine: engines that are driven from threads.

import type { JobContext } from '../context.js';
import { must, ok, type Result, RunError } from '../errors.js';
import { Thread } from '../io/thread.js';
import type { Build } from '../recipe/build.js';
import { type Label, type LabelRequest, type PackedLabel, unpackLabel } from '../recipe/label.js';
import type { PoolEvent, PoolRequest, PoolSetup, PoolThreadApi } from './pool-thread.js';
import type { ProbeResult } from './probe.js';

/** A label and the build that made it, or why the engine could not label the position. */
export type Answer = Result<{ label: PackedLabel; build: Build }>;

/** Where a run gets its labels: the pool on this machine, or workers behind a queue. */
export interface Labeller {
  /** The engine that every label must agree with. */
  readonly build: Build;
  /** How many batches of plan rows to label at once. */
  readonly concurrency: number;
  /** For the progress line. */
  readonly status?: string | undefined;
  /** One promise per request. They reject once the labeller is closed or broken. */
  labelAll(requests: LabelRequest[]): Promise<Answer>[];
  close(reason?: unknown): Promise<void>;
}

const ENGINES_PER_THREAD = 12;
/** Requests that a thread holds per engine, so that no engine waits for the main thread. */
const REQUESTS_PER_ENGINE = 32;
const RETRY_WARNINGS = 5;

interface PoolThread {
  thread: Thread<PoolThreadApi, PoolEvent>;
  engines: number;
  /** Requests sent to it that have no result yet. */
  open: number;
}

interface Caller {
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** Engine processes, driven from worker threads. Positions start in the order asked; callers bound how many. */
export class TeacherPool implements Labeller {
  private probed: ProbeResult | undefined;
  private readonly threads: PoolThread[];
  private readonly callers = new Map<number, Caller>();
  private readonly backlog: [id: number, request: LabelRequest][] = [];
  private nextId = 0;
  private retries = 0;
  private closing: Promise<void> | undefined;
  private closeReason: unknown;
  private readonly onAbort = (): void => void this.close(this.context.signal.reason);

  private constructor(
    readonly size: number,
    private readonly context: JobContext,
  ) {
    const count = Math.ceil(size / ENGINES_PER_THREAD);
    this.threads = Array.from({ length: count }, (_, index) => {
      const thread = new Thread<PoolThreadApi, PoolEvent>('teacher/pool-thread.js', {
        onEvent: (event) => this.receive(member, event),
        onCrash: (error) => void this.close(error),
      });
      const member: PoolThread = { thread, engines: Math.floor((size + index) / count), open: 0 };
      return member;
    });
    context.signal.addEventListener('abort', this.onAbort);
  }

  static async start(setup: PoolSetup, size: number, context: JobContext): Promise<TeacherPool> {
    context.signal.throwIfAborted();
    const pool = new TeacherPool(size, context);
    try {
      const starts = pool.threads.map((member, index) =>
        member.thread.call('start', setup, member.engines, index === 0),
      );
      [pool.probed] = await Promise.all(starts);
      return pool;
    } catch (error) {
      await pool.close(error);
      throw pool.closeReason;
    }
  }

  get build(): Build {
    return must(this.probed).build;
  }

  get concurrency(): number {
    return this.size;
  }

  get advice(): string | undefined {
    return this.probed?.advice;
  }

  /** Gives a failed result for a position that the engine cannot label, and rejects once the pool is closed or broken. */
  answer(request: LabelRequest): Promise<Answer> {
    if (this.closing !== undefined) return Promise.reject(this.closeReason);
    const id = this.nextId++;
    if (this.backlog.push([id, request]) === 1) queueMicrotask(() => this.dispatch());
    return new Promise((resolve, reject) => this.callers.set(id, { resolve, reject }));
  }

  async label(request: PoolRequest): Promise<Result<Label>> {
    const answer = await this.answer(request);
    return answer.ok ? ok(unpackLabel(answer.value.label)) : answer;
  }

  labelAll(requests: LabelRequest[]): Promise<Answer>[] {
    return requests.map((request) => this.answer(request));
  }

  /** Delivers the labels that are finished, rejects the others with `reason`, and ends every engine. */
  close(reason: unknown = new RunError('the engines were stopped')): Promise<void> {
    if (!this.closing) {
      this.closeReason = reason;
      this.closing = this.shutDown();
    }
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    this.context.signal.removeEventListener('abort', this.onAbort);
    // The call fails on a thread that has crashed. We already have that error, and a watchdog shell ends its engines.
    await Promise.allSettled(this.threads.map(({ thread }) => thread.call('close')));
    await Promise.all(this.threads.map(({ thread }) => thread.stop(this.closeReason)));
    for (const caller of this.callers.values()) caller.reject(this.closeReason);
    this.callers.clear();
  }

  private dispatch(): void {
    if (this.closing !== undefined) return;
    // Filling every thread to the same depth spreads the last requests of a plan over all engines.
    const open = this.threads.reduce((sum, member) => sum + member.open, this.backlog.length);
    const depth = Math.min(REQUESTS_PER_ENGINE, Math.ceil(open / this.size));
    for (const member of this.threads) {
      const requests = this.backlog.splice(0, depth * member.engines - member.open);
      if (!requests.length) continue;
      member.open += requests.length;
      member.thread.call('label', requests).catch((error: unknown) => this.close(error));
    }
  }

  private receive(member: PoolThread, event: PoolEvent): void {
    if ('retry' in event) {
      if (this.closing || ++this.retries > RETRY_WARNINGS) return;
      const last = this.retries === RETRY_WARNINGS ? ' Further retries are not shown.' : '';
      this.context.log.warn(`an engine failed: ${event.retry}. Retrying on a fresh process.${last}`);
      return;
    }
    member.open -= event.results.length;
    for (const [id, result] of event.results) {
      this.callers.get(id)?.resolve(result.ok ? ok({ label: result.value, build: this.build }) : result);
      this.callers.delete(id);
    }
    this.dispatch();
  }
}
