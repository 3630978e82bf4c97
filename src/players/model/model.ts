// An ONNX model as a predictor: encodes positions, runs them in batches on threads, and checks what comes back.

import { PlayedGame } from '../../chess/played-game.js';
import { START_FEN } from '../../chess/position.js';
import type { JobContext, Log } from '../../context.js';
import { InputError, must } from '../../errors.js';
import { defaultPlayerWorkers } from '../../io/resources.js';
import type { Thread } from '../../io/thread.js';
import { clamp } from '../../numbers.js';
import { printable, quote } from '../../text.js';
import { applyMask, maskWithLegality, type Prediction, type Predictor, type Query } from '../predictor.js';
import { type Contract, contractError, type Head, readContract, shapeText } from './contract.js';
import type { Input } from './encodings.js';
import { refuseOtherLc0Input } from './lc0-format.js';
import type { OnnxFile } from './onnx-file.js';
import { type ModelThreads, startThreads } from './runtime.js';
import type { ModelOutput, ModelThreadApi } from './thread.js';

const RUNTIME_MEMORY_MB = 150;
/** A thread holds the weights this many times while it loads them. */
const COPIES = 3;
/** Larger batches are no faster. */
export const BATCH_POSITIONS = 32;
/** A batch of move sequences is limited by its tokens instead. */
const BATCH_TOKENS = 1024;

interface Encoded {
  game: PlayedGame;
  input: Input;
}

const tokensIn = (input: Input): number => (input instanceof BigInt64Array ? input.length : 0);

const areProbabilities = (numbers: Float32Array): boolean =>
  numbers.every((number) => number >= 0) && Math.abs(numbers.reduce((sum, number) => sum + number, 0) - 1) < 0.01;

/** A logit of minus infinity rules a move out. Any other number must be finite. */
function faultOf(numbers: Float32Array, { kind }: Head): string | undefined {
  for (const number of numbers)
    if (!(number < Infinity) || (number === -Infinity && kind !== 'policy')) return `${number}, not a finite number`;
  if (kind === 'wdl' && !areProbabilities(numbers)) return `${numbers.join(', ')}, not probabilities that sum to 1`;
  return undefined;
}

export class Model implements Predictor {
  readonly batchSize = BATCH_POSITIONS;
  private givesProbabilities = false;

  private constructor(
    private readonly path: string,
    readonly identity: string,
    private readonly contract: Contract,
    private readonly threads: ModelThreads,
    private readonly log: Log,
  ) {}

  /** `workers` is the most threads; by default as many as cores and memory allow. */
  static async open(file: OnnxFile, workers: number | undefined, { log, signal }: JobContext): Promise<Model> {
    const { name, bytes, metadata } = file;
    const length = workers ?? (await defaultPlayerWorkers(RUNTIME_MEMORY_MB + (COPIES * bytes.length) / 2 ** 20));
    return startThreads(file, length, signal, async (threads, ports) => {
      const contract = readContract(name, metadata, ports);
      const model = new Model(name, file.sha256, contract, threads, log);
      // Most faults show on any position, so they are found before the work begins.
      await model.predict([{ game: PlayedGame.standard() }]);
      if (contract.isFromLc0) await refuseOtherLc0Input(name, (planes) => model.runPlanes(planes));
      return model;
    });
  }

  get history(): Predictor['history'] {
    return this.contract.encoding.history;
  }

  get contextLength(): number | undefined {
    return this.contract.contextLength || undefined;
  }

  get hasValue(): boolean {
    return this.contract.heads.some(({ kind }) => kind === 'value' || kind === 'wdl');
  }

  get concurrency(): number {
    return this.threads.size;
  }

  /** One call runs on one thread. */
  async predict(queries: readonly Query[]): Promise<(Prediction | undefined)[]> {
    const thread = this.threads.leastBusy();
    const predictions = new Map<PlayedGame, Prediction>();
    const runs = this.batchesOf(queries).map(async (batch) => {
      const outputs = await this.run(batch, thread);
      for (const [row, { game }] of batch.entries()) predictions.set(game, this.predictionOf(game, outputs, row));
    });
    await Promise.all(runs);
    return queries.map(({ game }) => predictions.get(game));
  }

  close(): Promise<void> {
    return this.threads.finish();
  }

  /** The logits and the value for planes that no position gives. */
  private async runPlanes(input: Float32Array): Promise<{ logits: Float32Array; value: number | undefined }> {
    const game = PlayedGame.standard();
    const outputs = await this.run([{ game, input }], this.threads.at(0));
    return { logits: must(outputs[0]).numbers, value: this.predictionOf(game, outputs, 0).value };
  }

  /** Only sequences of one length share a batch, so that a model needs no padding. */
  private batchesOf(queries: readonly Query[]): Encoded[][] {
    const { encoding, takesOneAtATime } = this.contract;
    const batches: Encoded[][] = [];
    for (const { game } of queries) {
      const input = encoding.encode(game, this.contract);
      if (!input) continue;
      const room = takesOneAtATime ? 1 : Math.min(BATCH_POSITIONS, BATCH_TOKENS / tokensIn(input));
      const batch = batches.findLast(([first]) => tokensIn(must(first).input) === tokensIn(input));
      if (batch && batch.length < room) batch.push({ game, input });
      else batches.push([{ game, input }]);
    }
    return batches;
  }

  private async run(batch: Encoded[], thread: Thread<ModelThreadApi>): Promise<ModelOutput[]> {
    const { encoding, heads } = this.contract;
    const shape = [batch.length, ...encoding.shape.map((size) => tokensIn(must(batch[0]).input) || size)];
    const names = heads.map(({ name }) => name);
    const result = await thread.call('run', [{ rows: batch.map(({ input }) => input), shape }], names);
    if (!result.ok)
      throw contractError(this.path, `fails on an input of ${shapeText(shape)}: ${quote(result.reason, 400)}`);
    for (const [at, head] of heads.entries()) {
      const { shape: found, numbers } = must(result.value[at]);
      const width = head.width === 'moves' ? Math.max(...batch.map(({ game }) => game.legalMoves.size)) : head.width;
      if (found[0] === batch.length && numbers.length === batch.length * width) continue;
      const expected = shapeText([batch.length, width]);
      throw contractError(this.path, `gives ${quote(head.name)} as ${shapeText(found)}, where ${expected} is expected`);
    }
    return result.value;
  }

  private predictionOf(game: PlayedGame, outputs: ModelOutput[], row: number): Prediction {
    const { vocabulary, heads, isUnmasked } = this.contract;
    const { fen, chess960 } = game.position;
    const moves = [...game.legalMoves.keys()];
    const found: Partial<Record<Head['kind'], Float32Array>> = {};
    for (const [at, head] of heads.entries()) {
      const { shape, numbers: all } = must(outputs[at]);
      const start = (row * all.length) / must(shape[0]);
      const numbers = all.subarray(start, start + (head.width === 'moves' ? moves.length : head.width));
      const fault = faultOf(numbers, head);
      if (fault) {
        throw new InputError(
          `the model ${this.path} gives ${fault}, in ${printable(head.name)} for ${fen}. Check its training and its export.`,
        );
      }
      found[head.kind] = numbers;
    }
    const policy = must(found.policy);
    // With few moves, logits can sum to 1 by chance. `open` asks about the start first.
    if (fen === START_FEN && !this.givesProbabilities && areProbabilities(policy)) {
      this.givesProbabilities = true;
      this.log.note(
        `The policy of ${this.path} has been through a softmax, so it is read as probabilities, not logits.`,
      );
    }
    const logits = this.givesProbabilities ? policy.map((share) => Math.log(Math.max(share, 2 ** -126))) : policy;
    const [win = 0, draw = 0, loss = 0] = found.wdl ?? [];
    const value = found.value?.[0] ?? (found.wdl && win - loss);
    const perMille = (share: number): number => Math.round(1000 * share);
    const places = vocabulary?.idsOfMoves(fen, moves, chess960) ?? [...moves.keys()];
    const { utilities } = found;
    return {
      ...(isUnmasked ? maskWithLegality : applyMask)(logits, game, places),
      utility: found.utility?.[0],
      utilities: utilities && new Map(moves.map((uci, at) => [uci, must(utilities[must(places[at])])])),
      value: value === undefined ? undefined : clamp(value, -1, 1),
      wdl: found.wdl && { win: perMille(win), draw: perMille(draw), loss: perMille(loss) },
    };
  }
}
