// A thread that runs one model. Only this file loads the runtime.

import { env, InferenceSession, Tensor } from 'onnxruntime-web';
import { fail, messageOf, must, ok, type Result } from '../../errors.js';
import { serve } from '../../io/thread.js';
import type { Input } from './encodings.js';

// One thread for each session gives the same numbers on any machine.
env.wasm.numThreads = 1;
// Failures come back as errors, so the runtime's own log would only repeat them.
env.logLevel = 'fatal';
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

/** What the runtime refuses is a fault of the model, which the caller names. */
const attempt = <T>(work: Promise<T>): Promise<Result<T>> => work.then(ok, (error: unknown) => fail(messageOf(error)));

const api = {
  async load(bytes: Uint8Array): Promise<Result<Ports>> {
    const loaded = await attempt(InferenceSession.create(bytes, { logSeverityLevel: FATAL }));
    if (!loaded.ok) return loaded;
    session = loaded.value;
    return ok({ inputs: session.inputMetadata.map(portOf), outputs: session.outputMetadata.map(portOf) });
  },
  /** `inputs` are in the order of the file's. */
  async run(inputs: { data: Input; shape: number[] }[], names: string[]): Promise<Result<ModelOutput[]>> {
    const own = must(session);
    const feeds = Object.fromEntries(
      inputs.map(({ data, shape }, at) => [own.inputNames[at], new Tensor(data as Float32Array, shape)]),
    );
    const results = await attempt(own.run(feeds, names, { logSeverityLevel: FATAL }));
    if (!results.ok) return results;
    const tensors = names.map((name) => must(results.value[name]));
    return ok(tensors.map((tensor) => outputOf(tensor, inputs[0]?.shape.length === 2 && tensor.dims.length === 3)));
  },
};

export type ModelThreadApi = typeof api;

serve(api);
