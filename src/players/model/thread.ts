// A thread that runs one model. Only this file loads the runtime.

import { createRequire } from 'node:module';
import type { InferenceSession, Tensor } from 'onnxruntime-web';
import { legalMoves } from '../../chess/moves.js';
import { trustedPosition } from '../../chess/position.js';
import { fail, messageOf, must, ok, type Result, RunError } from '../../errors.js';
import { serve } from '../../io/thread.js';
import { quote } from '../../text.js';
import { encodeTactics } from '../tactics/encode.js';
import type { Input, Unencoded } from './encodings.js';

type Runtime = typeof import('onnxruntime-web');

/** The native runtime is faster, but too large to be a dependency. */
async function loadRuntime(): Promise<Runtime> {
  try {
    return createRequire(import.meta.url)('onnxruntime-node');
  } catch (error) {
    if (messageOf(error).startsWith("Cannot find module 'onnxruntime-node'")) return import('onnxruntime-web');
    throw new RunError(
      `onnxruntime-node cannot be loaded: ${quote(must(messageOf(error).split('\n')[0]), 400)}. Install it again, or remove it.`,
    );
  }
}

const FATAL = 4;

/** An input or an output, as the file declares it. A name stands for a size that varies. */
export interface Port {
  name: string;
  type: string;
  shape: readonly (number | string)[];
}

export interface Ports {
  inputs: Port[];
  outputs: Port[];
}

export interface ModelOutput {
  /** As the model gave it. */
  shape: readonly number[];
  /** Of a sequence, only those of its last token. */
  numbers: Float32Array;
}

let runtime: Runtime;
let session: InferenceSession | undefined;

const portOf = (port: InferenceSession.ValueMetadata): Port =>
  port.isTensor ? port : { name: port.name, type: 'no tensor', shape: [] };

function outputOf({ data, dims: shape }: Tensor, isSequence: boolean): ModelOutput {
  const all = data as Float32Array;
  const [rows = 0, length = 1] = shape;
  if (!isSequence || !all.length) return { shape, numbers: all };
  const width = all.length / rows / length;
  const numbers = new Float32Array(rows * width);
  for (let row = 1; row <= rows; row++)
    numbers.set(all.subarray((row * length - 1) * width, row * length * width), (row - 1) * width);
  return { shape, numbers };
}

/** The inputs of some positions, and the shape of them all. A name stands for the length of the longest. */
interface Batch {
  rows: Input[];
  shape: (number | string)[];
}

function tacticsOf({ fen, chess960 }: Unencoded): Int8Array {
  const position = trustedPosition(fen, chess960);
  return encodeTactics(position.chess, [...legalMoves(position).values()]);
}

/** Shorter rows are padded with zeros. */
function tensorOf({ rows, shape }: Batch): Tensor {
  const encoded = rows.map((row) => ('fen' in row ? tacticsOf(row) : row));
  const length = Math.max(...encoded.map((row) => row.length));
  const joined = new (must(encoded[0]).constructor as Float32ArrayConstructor)(rows.length * length);
  for (const [at, row] of encoded.entries()) joined.set(row as Float32Array, at * length);
  return new runtime.Tensor(
    joined,
    shape.map((size) => (typeof size === 'number' ? size : length)),
  );
}

/** What the runtime refuses is a fault of the model, which the caller names. */
const attempt = <T>(work: Promise<T>): Promise<Result<T>> => work.then(ok, (error: unknown) => fail(messageOf(error)));

const api = {
  async load(bytes: Uint8Array): Promise<Result<Ports>> {
    runtime = await loadRuntime();
    // One thread for each session gives the same numbers with any number of cores.
    runtime.env.wasm.numThreads = 1;
    // Failures come back as errors, so the runtime's own log would only repeat them.
    runtime.env.logLevel = 'fatal';
    // The native runtime takes no shared memory.
    const loaded = await attempt(
      runtime.InferenceSession.create(bytes.slice(), { logSeverityLevel: FATAL, intraOpNumThreads: 1 }),
    );
    if (!loaded.ok) return loaded;
    session = loaded.value;
    return ok({ inputs: session.inputMetadata.map(portOf), outputs: session.outputMetadata.map(portOf) });
  },
  /** `inputs` are in the order of the file's. */
  async run(inputs: Batch[], names: string[]): Promise<Result<ModelOutput[]>> {
    const own = must(session);
    const feeds = Object.fromEntries(inputs.map((batch, at) => [own.inputNames[at], tensorOf(batch)]));
    const results = await attempt(own.run(feeds, names, { logSeverityLevel: FATAL }));
    if (!results.ok) return results;
    const tensors = names.map((name) => must(results.value[name]));
    return ok(tensors.map((tensor) => outputOf(tensor, inputs[0]?.shape.length === 2 && tensor.dims.length === 3)));
  },
};

export type ModelThreadApi = typeof api;

serve(api);
