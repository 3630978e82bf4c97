// One thread of the pool: it runs a few engines, gives each one position at a time, and replaces any that fails.

import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { Engine } from '../engine/engine.js';
import type { EngineCommand } from '../engine/locate.js';
import { EngineFault } from '../engine/parse.js';
import { fail, InputError, must, ok, type Result, RunError } from '../errors.js';
import { fileStamp } from '../io/files.js';
import { emit, serve } from '../io/thread.js';
import type { LabelRequest } from '../recipe/label.js';
import { type PackedLabel, packLabel } from '../recipe/packed-label.js';
import type { Recipe } from '../recipe/recipe.js';
import { askEngine, makeLabel, prepareRoot, type Root } from './label-position.js';
import { type ProbeResult, probeEngine } from './probe.js';
import { type LiveOption, refuseUnusableOption } from './usable-options.js';

/** The deadline multiplier of each attempt at a position. */
const PATIENCE = [1, 2, 4];
/** An ordinary position. An engine that fails on it too is broken, and the position before it was not to blame. */
const CANARY = 'r2q1rk1/pp2bppp/2n1bn2/3p4/3N4/2N1B1P1/PP2PPBP/R2Q1RK1 w - - 5 12';
/** Results are sent in batches, since each message wakes the main thread. */
const SEND_MS = 200;

export interface PoolSetup {
  command: EngineCommand;
  engineOptions: LiveOption[];
  recipe: Recipe;
  /** The deadline of a search's first attempt; by default it follows from the recipe. */
  timeoutSeconds?: number | undefined;
}

type Results = [id: number, result: Result<PackedLabel>][];

export type PoolEvent = { results: Results } | { retry: string };

const announceRetry = (retry: string): void => emit({ retry } satisfies PoolEvent);

/** What the first engine was. Every later one must be the same, or a dataset would name the wrong build. */
const first: { name?: string; binaryStamp?: string | undefined } = {};

/** An engine that is started again after any fault. */
class RestartingEngine {
  private engine: Engine | undefined;
  private isStopped = false;

  constructor(private readonly setup: PoolSetup) {}

  async start(probe: boolean): Promise<ProbeResult | undefined> {
    const { source } = this.setup.command;
    const wayOut = 'Give a working Stockfish with --stockfish, or use `--stockfish bundled`.';
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.launch(1, probe);
      } catch (error) {
        const reason = await this.discard(error);
        const isLast = attempt === PATIENCE.length;
        if (first.name === undefined && (isLast || reason.includes('uciok'))) {
          throw new InputError(`${source} is not a UCI engine: ${reason}. ${wayOut}`);
        }
        if (isLast) throw new RunError(`the engine (${source}) does not work: ${reason}. ${wayOut}`);
        announceRetry(reason);
      }
    }
  }

  /** Gives a failed result for a position that no attempt could label, and throws if the engine is broken. */
  async label(request: LabelRequest): Promise<Result<PackedLabel>> {
    const root = prepareRoot(request, this.setup.recipe);
    let reason = '';
    for (const patience of PATIENCE) {
      if (reason) announceRetry(reason);
      const result = await this.attempt(root, patience);
      if (result.ok) return result;
      reason = result.reason;
    }
    const canary = await this.attempt(prepareRoot({ fen: CANARY }, this.setup.recipe), 2);
    if (canary.ok) return fail(`the engine failed ${PATIENCE.length} times; the last time ${reason}`);
    throw new RunError(
      `the engine (${this.setup.command.source}) fails on every position: ${canary.reason}. ` +
        'Check that it works and has enough memory; if it is only slow, raise --engine-timeout.',
    );
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.engine?.stop();
  }

  private async launch(patience: number, probe: boolean): Promise<ProbeResult | undefined> {
    if (this.isStopped) throw new RunError('the engines were stopped');
    const { command, engineOptions, recipe, timeoutSeconds } = this.setup;
    const engine = new Engine(command, timeoutSeconds);
    this.engine = engine;
    engine.patience = patience;
    await engine.greet();
    for (const option of engineOptions) refuseUnusableOption(engine.greeting, option);
    await engine.setOptions(engineOptions);
    first.name ??= engine.greeting.name;
    if (engine.greeting.name !== first.name || fileStamp(command.binary) !== first.binaryStamp) {
      throw new RunError(`the engine (${command.source}) was replaced during the run.`);
    }
    const probed = probe ? await probeEngine(engine, command, engineOptions) : undefined;
    await engine.configure({ threads: recipe.threads, hashMb: recipe.hash_mb, chess960: recipe.chess960 });
    return probed;
  }

  private async attempt(root: Root, patience: number): Promise<Result<PackedLabel>> {
    const { recipe } = this.setup;
    try {
      if (!this.engine) await this.launch(patience, false);
      const engine = must(this.engine);
      engine.patience = patience;
      return ok(packLabel(makeLabel(root, await askEngine(engine, root, recipe), recipe)));
    } catch (error) {
      return fail(await this.discard(error));
    }
  }

  /** Ends the process after a fault, and returns the fault's cause. Any other error is thrown on. */
  private async discard(error: unknown): Promise<string> {
    if (!(error instanceof EngineFault)) throw error;
    await this.engine?.stop();
    this.engine = undefined;
    // Jitter, so that engines that died together do not start together.
    await sleep(10 + 40 * Math.random());
    return error.message;
  }
}

const queue = new PQueue();
let engines: RestartingEngine[] = [];
let idle: RestartingEngine[] = [];
let unsent: Results = [];
let timer: NodeJS.Timeout | undefined;

function sendResults(): void {
  clearTimeout(timer);
  timer = undefined;
  if (unsent.length) emit({ results: unsent } satisfies PoolEvent);
  unsent = [];
}

async function labelOnIdleEngine(id: number, request: LabelRequest): Promise<void> {
  const engine = must(idle.pop());
  const result = await engine.label(request).finally(() => idle.push(engine));
  unsent.push([id, result]);
  // The pool sends more requests only when it gets results, so send them before the queue is empty.
  if (unsent.length >= queue.size) sendResults();
  else timer ??= setTimeout(sendResults, SEND_MS);
}

const api = {
  /** Starts `size` engines, and on request probes the first. */
  async start(setup: PoolSetup, size: number, probe: boolean): Promise<ProbeResult | undefined> {
    first.binaryStamp = fileStamp(setup.command.binary);
    engines = Array.from({ length: size }, () => new RestartingEngine(setup));
    idle = [...engines];
    queue.concurrency = size;
    return (await Promise.all(engines.map((engine, index) => engine.start(probe && index === 0))))[0];
  },
  async label(requests: [id: number, request: LabelRequest][]): Promise<void> {
    await queue.addAll(requests.map((numbered) => () => labelOnIdleEngine(...numbered)));
  },
  async close(): Promise<void> {
    queue.clear();
    await Promise.all(engines.map((engine) => engine.stop()));
    sendResults();
  },
};

export type PoolThreadApi = typeof api;

serve(api);
