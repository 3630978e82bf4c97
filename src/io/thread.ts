// Typed calls into a module on a worker thread.

import { parentPort, type ResourceLimits, Worker } from 'node:worker_threads';
import { InputError, must, RunError } from '../errors.js';
import { compiledUrl } from './package.js';

type Methods = Record<string, (...args: never[]) => unknown>;
type Call = { id: number; method: string; args: unknown[] };
type Reply = { id: number; value?: unknown; error?: Record<string, unknown> };
type Message = Reply | { event: unknown };

/** V8 lets a heap grow in proportion to its limit, so a modest limit keeps a thread small. */
const LIMITS: ResourceLimits = { maxOldGenerationSizeMb: 1000, maxYoungGenerationSizeMb: 24 };

function packError(error: unknown): Record<string, unknown> {
  if (!(error instanceof Error)) return { message: String(error) };
  const { name, message, stack, code, syscall, path } = error as NodeJS.ErrnoException;
  return { name, message, stack, code, syscall, path };
}

function unpackError(fields: Record<string, unknown>): Error {
  const Kind = fields.name === 'InputError' ? InputError : fields.name === 'RunError' ? RunError : Error;
  return Object.assign(new Kind(), fields);
}

/** The thread's side: answers calls to these methods. */
export function serve(methods: Methods): void {
  const port = must(parentPort);
  const answer = async ({ id, method, args }: Call): Promise<Reply> => ({
    id,
    value: await must(methods[method])(...(args as never[])),
  });
  port.on('message', (call: Call | null) => {
    if (!call) process.exit();
    answer(call).then(
      (reply) => port.postMessage(reply),
      (error: unknown) => port.postMessage({ id: call.id, error: packError(error) }),
    );
  });
}

/** The thread's side: sends the owner an event that answers no call. */
export function emit(event: unknown): void {
  must(parentPort).postMessage({ event });
}

/** The owner's side of a module that calls `serve`. */
export class Thread<Api extends Methods, Event = never> {
  private readonly worker: Worker;
  private readonly waiting = new Map<number, { resolve(value: never): void; reject(error: unknown): void }>();
  private nextId = 0;
  private failure: unknown;
  private readonly exited: Promise<unknown>;

  /** `module` is its path within `dist/`. */
  constructor(module: string, listener?: { onEvent(event: Event): void; onCrash(error: unknown): void }) {
    // Flags such as --input-type apply to the owner's entry point only, and would stop the thread from starting.
    this.worker = new Worker(compiledUrl(module), { resourceLimits: LIMITS, execArgv: [] });
    this.worker.on('message', (message: Message) => {
      if ('event' in message) return listener?.onEvent(message.event as Event);
      const caller = this.waiting.get(message.id);
      this.waiting.delete(message.id);
      if (message.error) caller?.reject(unpackError(message.error));
      else caller?.resolve(message.value as never);
    });
    const crash = (error: unknown): void => {
      if (this.failure) return;
      this.failAll(error);
      listener?.onCrash(error);
    };
    this.exited = new Promise((resolve) => this.worker.once('exit', resolve));
    this.worker.on('error', crash);
    this.worker.on('exit', (code) =>
      crash(new RunError(`a thread ended unexpectedly, with exit code ${code}. Run the command again.`)),
    );
  }

  get openCalls(): number {
    return this.waiting.size;
  }

  call<Name extends keyof Api & string>(
    method: Name,
    ...args: Parameters<Api[Name]>
  ): Promise<Awaited<ReturnType<Api[Name]>>> {
    if (this.failure) return Promise.reject(this.failure);
    const id = this.nextId++;
    return new Promise((resolve, reject) => {
      this.waiting.set(id, { resolve, reject });
      this.worker.postMessage({ id, method, args });
    });
  }

  /** Ends the thread wherever it is; calls still open fail with `reason`. */
  async stop(reason: unknown = new Error('the thread was stopped')): Promise<void> {
    this.failAll(reason);
    await this.worker.terminate();
  }

  /** As `stop`, but between two calls. Ending a thread inside a native library aborts the whole process. */
  async finish(reason: unknown = new Error('the thread was stopped')): Promise<void> {
    this.failAll(reason);
    this.worker.postMessage(null);
    await this.exited;
  }

  private failAll(error: unknown): void {
    this.failure ??= error;
    for (const caller of this.waiting.values()) caller.reject(this.failure);
    this.waiting.clear();
  }
}

/** Up to `size` threads of one module. Each is started when it is first needed. */
export class ThreadPool<Api extends Methods> {
  private readonly threads: Thread<Api>[] = [];
  private isStopped = false;

  constructor(
    private readonly module: string,
    readonly size: number,
    /** The first call to each thread. If it fails, so do all later ones. */
    private readonly prepare?: (thread: Thread<Api>) => Promise<unknown>,
  ) {}

  at(number: number): Thread<Api> {
    const started = this.threads[number];
    if (started) return started;
    if (this.isStopped) throw new Error('the threads were stopped');
    const thread = new Thread<Api>(this.module);
    this.threads[number] = thread;
    this.prepare?.(thread).catch((error: unknown) => thread.stop(error));
    return thread;
  }

  all(): Thread<Api>[] {
    return Array.from({ length: this.size }, (_, number) => this.at(number));
  }

  leastBusy(): Thread<Api> {
    const loads = Array.from({ length: this.size }, (_, number) => this.threads[number]?.openCalls ?? 0);
    return this.at(loads.indexOf(Math.min(...loads)));
  }

  async stop(reason?: unknown): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.threads.map((thread) => thread.stop(reason)));
  }

  async finish(reason?: unknown): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.threads.map((thread) => thread.finish(reason)));
  }
}
