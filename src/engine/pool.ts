// Processes of one engine. Each is lent to one piece of work at a time, and is started again after any fault.

import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { fail, must, ok, type Result, RunError } from '../errors.js';
import { Engine } from './engine.js';
import type { EngineCommand } from './locate.js';
import { EngineFault } from './parse.js';

export interface EngineSetup {
  command: EngineCommand;
  /** The deadline of every search. By default that follows from the search's limit. */
  timeoutSeconds: number | undefined;
  /** Sets up each new process, which has been greeted. `number` is its place in the pool. */
  prepare(engine: Engine, number: number): Promise<void>;
}

export class RestartingEngine {
  private engine: Engine | undefined;
  private isStopped = false;

  constructor(
    private readonly setup: EngineSetup,
    private readonly number: number,
  ) {}

  start(): Promise<Result<void>> {
    return this.attempt(async () => undefined);
  }

  /** Gives the cause of an `EngineFault`, after which the process is replaced. `patience` multiplies every deadline. */
  async attempt<T>(work: (engine: Engine) => Promise<T>, patience = 1): Promise<Result<T>> {
    try {
      const engine = this.engine ?? (await this.launch(patience));
      engine.patience = patience;
      return ok(await work(engine));
    } catch (error) {
      // After any error, since a process that was refused while it was set up must get no later work.
      await this.engine?.stop();
      this.engine = undefined;
      if (!(error instanceof EngineFault)) throw error;
      // Being stopped by us is no fault of the engine's.
      this.throwIfStopped();
      // Jitter, so that engines that died together do not start together.
      await sleep(10 + 40 * Math.random());
      return fail(error.message);
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.engine?.stop();
  }

  private async launch(patience: number): Promise<Engine> {
    this.throwIfStopped();
    const engine = new Engine(this.setup.command, this.setup.timeoutSeconds);
    this.engine = engine;
    engine.patience = patience;
    await engine.greet();
    await this.setup.prepare(engine, this.number);
    return engine;
  }

  private throwIfStopped(): void {
    if (this.isStopped) throw new RunError('the engines were stopped');
  }
}

export class EnginePool {
  readonly engines: RestartingEngine[];
  private readonly idle: RestartingEngine[];
  private readonly queue: PQueue;

  constructor(setup: EngineSetup, size: number) {
    this.engines = Array.from({ length: size }, (_, number) => new RestartingEngine(setup, number));
    this.idle = [...this.engines];
    this.queue = new PQueue({ concurrency: size });
  }

  /** How many pieces of work have no engine yet. */
  get waiting(): number {
    return this.queue.size;
  }

  /** Work starts in the order in which it was given. */
  lend<T>(work: (engine: RestartingEngine) => Promise<T>): Promise<T> {
    return this.queue.add(() => {
      const engine = must(this.idle.pop());
      return work(engine).finally(() => this.idle.push(engine));
    });
  }

  /** Work that is under way or waiting fails. */
  async stop(): Promise<void> {
    await Promise.all(this.engines.map((engine) => engine.stop()));
  }
}
