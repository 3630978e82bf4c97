// One thread of the teacher: it labels positions on a few engines, and tries each position up to three times.

import type { Engine } from '../engine/engine.js';
import type { EngineCommand } from '../engine/locate.js';
import { EnginePool, type RestartingEngine } from '../engine/pool.js';
import { fail, InputError, must, type Result, RunError } from '../errors.js';
import { fileStamp } from '../io/files.js';
import { emit, serve } from '../io/thread.js';
import { type LabelRequest, type PackedLabel, packLabel } from '../recipe/label.js';
import type { Recipe } from '../recipe/recipe.js';
import { type LiveOption, refuseUnusableOption } from './engine-options.js';
import { labelPosition } from './label-position.js';
import { type ProbeResult, probeEngine } from './probe.js';

/** A player may ask for another budget than the recipe's. Such a label is never stored. */
export type PoolRequest = LabelRequest & { budget?: Pick<Recipe, 'nodes' | 'multipv'> | undefined };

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
  timeoutSeconds: number | undefined;
}

type Results = [id: number, result: Result<PackedLabel>][];

export type PoolEvent = { results: Results } | { retry: string };

const announceRetry = (retry: string): void => emit({ retry } satisfies PoolEvent);

let setup: PoolSetup;
let pool: EnginePool | undefined;
/** Of the first engine. Every later one must be the same, or a dataset would name the wrong build. */
let firstName: string | undefined;
let unsent: Results = [];
let timer: NodeJS.Timeout | undefined;

async function startEngine(engine: RestartingEngine): Promise<void> {
  const { source } = setup.command;
  const wayOut = 'Give a working Stockfish with --stockfish, or use `--stockfish bundled`.';
  for (let attempt = 1; ; attempt++) {
    const started = await engine.start();
    if (started.ok) return;
    const isLast = attempt === PATIENCE.length;
    if (firstName === undefined && (isLast || started.reason.includes('uciok')))
      throw new InputError(`${source} is not a UCI engine: ${started.reason}. ${wayOut}`);
    if (isLast) throw new RunError(`the engine (${source}) does not work: ${started.reason}. ${wayOut}`);
    announceRetry(started.reason);
  }
}

/** Gives a failed result for a position that no attempt could label, and throws if the engine is broken. */
async function labelOn(engine: RestartingEngine, request: PoolRequest): Promise<Result<PackedLabel>> {
  const attempt = ({ budget, ...request }: PoolRequest, patience: number): Promise<Result<PackedLabel>> => {
    const recipe = budget ? { ...setup.recipe, ...budget } : setup.recipe;
    return engine.attempt(async (started) => packLabel(await labelPosition(started, request, recipe)), patience);
  };
  let reason = '';
  for (const patience of PATIENCE) {
    if (reason) announceRetry(reason);
    const result = await attempt(request, patience);
    if (result.ok) return result;
    reason = result.reason;
  }
  const canary = await attempt({ fen: CANARY }, 2);
  if (canary.ok) return fail(`the engine failed ${PATIENCE.length} times; the last time ${reason}`);
  throw new RunError(
    `the engine (${setup.command.source}) fails on every position: ${canary.reason}. ` +
      'Check that it works and has enough memory; if it is only slow, raise --engine-timeout.',
  );
}

function sendResults(): void {
  clearTimeout(timer);
  timer = undefined;
  if (unsent.length) emit({ results: unsent } satisfies PoolEvent);
  unsent = [];
}

async function answer(engine: RestartingEngine, id: number, request: PoolRequest): Promise<void> {
  const result = await labelOn(engine, request);
  unsent.push([id, result]);
  // More requests come only in return for results, so send them before the queue is empty.
  if (unsent.length >= must(pool).waiting) sendResults();
  else timer ??= setTimeout(sendResults, SEND_MS);
}

const api = {
  /** Starts `size` engines, and on request probes the first. */
  async start(given: PoolSetup, size: number, probe: boolean): Promise<ProbeResult | undefined> {
    setup = given;
    const { command, engineOptions, recipe } = setup;
    const binaryStamp = fileStamp(command.binary);
    let probed: ProbeResult | undefined;
    async function prepare(engine: Engine, number: number): Promise<void> {
      for (const option of engineOptions) refuseUnusableOption(engine.greeting, option);
      await engine.setOptions(engineOptions);
      firstName ??= engine.greeting.name;
      if (engine.greeting.name !== firstName || fileStamp(command.binary) !== binaryStamp)
        throw new RunError(`the engine (${command.source}) was replaced during the run.`);
      if (probe && number === 0) probed ??= await probeEngine(engine, command, engineOptions);
      await engine.configure({ threads: recipe.threads, hashMb: recipe.hash_mb, chess960: recipe.chess960 });
    }
    pool = new EnginePool({ ...setup, prepare }, size);
    await Promise.all(pool.engines.map(startEngine));
    return probed;
  },
  async label(requests: [id: number, request: PoolRequest][]): Promise<void> {
    await Promise.all(requests.map(([id, request]) => must(pool).lend((engine) => answer(engine, id, request))));
  },
  async close(): Promise<void> {
    await pool?.stop();
    sendResults();
  },
};

export type PoolThreadApi = typeof api;

serve(api);
