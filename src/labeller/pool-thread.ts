import { setTimeout } from 'node:timers/promises';
import PQueue from 'p-queue';
import { fail, InputError, must, ok, type Result, RunError } from '../errors.js';
import { fileStamp } from '../io/files.js';
import type { Label, LabelRequest } from '../recipe/label.js';
import { Engine, type EngineSetup } from '../uci/engine.js';
import { EngineFault } from '../uci/parse.js';
import { askEngine, makeLabel, prepareRoot, type Root } from './label-position.js';
import { type Identity, identify } from './probe.js';

/** The deadline multiplier of each attempt at a position. */
const PATIENCE = [1, 2, 4];
/** An ordinary position. An engine that fails on it too is broken, and the position before it was not to blame. */
const CANARY = 'r2q1rk1/pp2bppp/2n1bn2/3p4/3N4/2N1B1P1/PP2PPBP/R2Q1RK1 w - - 5 12';

interface Seat {
  engine: Engine | undefined;
}

/** The engines of one thread. Each has one owner at a time, and is replaced after any fault. */
export class Crew {
  private readonly queue: PQueue;
  private readonly seats: Seat[];
  private readonly freeSeats: Seat[];
  private readonly binaryStamp: string | undefined;
  private engineName: string | undefined;
  private closed = false;

  constructor(
    private readonly setup: EngineSetup,
    size: number,
    private readonly onRetry: (reason: string) => void,
  ) {
    this.queue = new PQueue({ concurrency: size });
    this.seats = Array.from({ length: size }, () => ({ engine: undefined }));
    this.freeSeats = [...this.seats];
    this.binaryStamp = fileStamp(setup.command.binary);
  }

  get waiting(): number {
    return this.queue.size;
  }

  /** Starts every engine, and on request probes the first. */
  async start(probe: boolean): Promise<Identity | undefined> {
    const identities = await Promise.all(this.seats.map((seat, index) => this.startFirst(seat, probe && index === 0)));
    return identities[0];
  }

  /** Fails softly for a position that no attempt could label, and throws if the engine is broken. */
  label(request: LabelRequest): Promise<Result<Label>> {
    const root = prepareRoot(request, this.setup.recipe);
    return this.queue.add(async () => {
      const seat = must(this.freeSeats.pop());
      try {
        return await this.labelWithRetries(seat, root);
      } finally {
        this.freeSeats.push(seat);
      }
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    this.queue.clear();
    await Promise.all(this.seats.map((seat) => seat.engine?.stop()));
  }

  private async greet(seat: Seat, patience: number): Promise<Engine> {
    if (this.closed) throw new RunError('the engines were stopped');
    const engine = new Engine(this.setup);
    seat.engine = engine;
    engine.patience = patience;
    await engine.greet();
    this.engineName ??= engine.greeting.name;
    const { binary, source } = this.setup.command;
    if (engine.greeting.name !== this.engineName || fileStamp(binary) !== this.binaryStamp) {
      throw new RunError(`the engine (${source}) was replaced during the run.`);
    }
    return engine;
  }

  /** Gives the fault's cause, with the seat left empty; any other error is not the engine's and is thrown. */
  private async dismiss(seat: Seat, error: unknown): Promise<string> {
    if (!(error instanceof EngineFault)) throw error;
    await seat.engine?.stop();
    seat.engine = undefined;
    // Jitter, so that engines that died together do not start together.
    await setTimeout(10 + 40 * Math.random());
    return error.message;
  }

  private async startFirst(seat: Seat, probe: boolean): Promise<Identity | undefined> {
    const { source } = this.setup.command;
    for (let attempt = 1; ; attempt++) {
      try {
        const engine = await this.greet(seat, 1);
        const identity = probe ? await identify(engine, this.setup) : undefined;
        await engine.configure(this.setup.recipe);
        return identity;
      } catch (error) {
        const reason = await this.dismiss(seat, error);
        const wayOut = 'Give a working Stockfish with --stockfish, or use `--stockfish bundled`.';
        if (this.engineName === undefined && (attempt === PATIENCE.length || reason.includes('uciok'))) {
          throw new InputError(`${source} is not a UCI engine: ${reason}. ${wayOut}`);
        }
        if (attempt === PATIENCE.length)
          throw new RunError(`the engine (${source}) does not work: ${reason}. ${wayOut}`);
        this.onRetry(reason);
      }
    }
  }

  private async attempt(seat: Seat, root: Root, patience: number): Promise<Result<Label>> {
    const { recipe } = this.setup;
    try {
      if (!seat.engine) await (await this.greet(seat, patience)).configure(recipe);
      const engine = must(seat.engine);
      engine.patience = patience;
      return ok(makeLabel(root, await askEngine(engine, root, recipe), recipe));
    } catch (error) {
      return fail(await this.dismiss(seat, error));
    }
  }

  private async labelWithRetries(seat: Seat, root: Root): Promise<Result<Label>> {
    let reason = '';
    for (const patience of PATIENCE) {
      if (reason) this.onRetry(reason);
      const result = await this.attempt(seat, root, patience);
      if (result.ok) return result;
      reason = result.reason;
    }
    const canary = await this.attempt(seat, prepareRoot({ fen: CANARY }, this.setup.recipe), 2);
    if (canary.ok) return fail(`the engine failed ${PATIENCE.length} times; the last time ${reason}`);
    throw new RunError(
      `the engine (${this.setup.command.source}) fails on every position: ${canary.reason}. ` +
        'Check that it works and has enough memory; if it is only slow, raise --engine-timeout.',
    );
  }
}
