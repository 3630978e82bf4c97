import type { JobContext } from '../context.js';
import { must, type Result, RunError } from '../errors.js';
import { Thread } from '../io/thread.js';
import type { Build } from '../recipe/build.js';
import type { LabelRequest } from '../recipe/label.js';
import type { EngineSetup } from '../uci/engine.js';
import type { CrewApi, CrewEvent, Job, LabelJson } from './crew-thread.js';
import type { Identity } from './probe.js';

export type { LabelJson };

const ENGINES_PER_THREAD = 12;
/** Jobs that a thread holds per engine, so that no engine waits for the main thread. */
const JOBS_PER_ENGINE = 32;
const RETRY_WARNINGS = 5;

interface Team {
  thread: Thread<CrewApi, CrewEvent>;
  size: number;
  held: number;
}

interface Caller {
  resolve(result: Result<LabelJson>): void;
  reject(error: unknown): void;
}

/** Engine processes, driven from worker threads. Positions start in the order asked; callers bound how many. */
export class EnginePool {
  private identified: Identity | undefined;
  private readonly teams: Team[];
  private readonly callers = new Map<number, Caller>();
  private readonly backlog: Job[] = [];
  private nextId = 0;
  private retries = 0;
  private closing: Promise<void> | undefined;
  private closeReason: unknown;
  private readonly onAbort = (): void => void this.close(this.context.signal.reason);

  private constructor(
    readonly size: number,
    private readonly context: JobContext,
  ) {
    const threads = Math.ceil(size / ENGINES_PER_THREAD);
    this.teams = Array.from({ length: threads }, (_, index) => {
      const thread = new Thread<CrewApi, CrewEvent>('labeller/crew-thread.js', {
        onEvent: (event) => this.receive(team, event),
        onCrash: (error) => void this.close(error),
      });
      const team: Team = { thread, size: Math.floor((size + index) / threads), held: 0 };
      return team;
    });
    context.signal.addEventListener('abort', this.onAbort);
  }

  static async start(setup: EngineSetup, size: number, context: JobContext): Promise<EnginePool> {
    context.signal.throwIfAborted();
    const pool = new EnginePool(size, context);
    try {
      const starts = pool.teams.map((team, index) => team.thread.call('start', setup, team.size, index === 0));
      [pool.identified] = await Promise.all(starts);
      return pool;
    } catch (error) {
      await pool.close(error);
      throw pool.closeReason;
    }
  }

  get build(): Build {
    return must(this.identified).build;
  }

  get advice(): string | undefined {
    return this.identified?.advice;
  }

  /** Fails softly for a position that the engine cannot label, and rejects once the pool is closed or broken. */
  label(request: LabelRequest): Promise<Result<LabelJson>> {
    if (this.closing !== undefined) return Promise.reject(this.closeReason);
    const id = this.nextId++;
    if (this.backlog.push({ id, fen: request.fen, played: request.played }) === 1)
      queueMicrotask(() => this.dispatch());
    return new Promise((resolve, reject) => this.callers.set(id, { resolve, reject }));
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
    // A thread that crashed cannot answer. Its error is already the reason for closing, and guards end its engines.
    await Promise.allSettled(this.teams.map(({ thread }) => thread.call('close')));
    await Promise.all(this.teams.map(({ thread }) => thread.stop(this.closeReason)));
    for (const caller of this.callers.values()) caller.reject(this.closeReason);
    this.callers.clear();
  }

  private dispatch(): void {
    if (this.closing !== undefined) return;
    // Filling every thread to the same depth spreads the last jobs of a plan over all engines.
    const open = this.teams.reduce((sum, team) => sum + team.held, this.backlog.length);
    const depth = Math.min(JOBS_PER_ENGINE, Math.ceil(open / this.size));
    for (const team of this.teams) {
      const jobs = this.backlog.splice(0, depth * team.size - team.held);
      if (!jobs.length) continue;
      team.held += jobs.length;
      team.thread.call('label', jobs).catch((error: unknown) => this.close(error));
    }
  }

  private receive(team: Team, event: CrewEvent): void {
    if ('retry' in event) {
      if (this.closing || ++this.retries > RETRY_WARNINGS) return;
      const last = this.retries === RETRY_WARNINGS ? ' Further retries are not shown.' : '';
      this.context.log.warn(`an engine failed: ${event.retry}. Retrying on a fresh process.${last}`);
      return;
    }
    team.held -= event.results.length;
    for (const [id, result] of event.results) {
      this.callers.get(id)?.resolve(result);
      this.callers.delete(id);
    }
    this.dispatch();
  }
}
