// Tiny ONNX models with seeded weights, written field by field as onnx.proto numbers them.

import protobuf from 'protobufjs/minimal.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { seededRandom } from '../../src/random.js';
import { newFile } from './index.js';

const [FLOAT, INT64] = [1, 7];
export const HIDDEN = 4;

/** A number is a whole one; text and bytes, which an inner message is too, have a length. */
function message(...fields) {
  const writer = protobuf.Writer.create();
  for (const [id, value] of fields) {
    if (typeof value === 'number') writer.uint32(8 * id).int64(value);
    else writer.uint32(8 * id + 2).bytes(Buffer.from(value));
  }
  return writer.finish();
}

const all = (id, values) => values.map((value) => [id, value]);
const entry = ([key, value]) => message([1, key], [2, value]);
const node = (type, inputs, output) => message(...all(1, inputs), [2, output], [4, type]);

function port(name, type, shape) {
  const sizes = shape.map((size) => message(typeof size === 'number' ? [1, size] : [2, size]));
  const tensor = message([1, type], ...(shape.length ? [[2, message(...all(1, sizes))]] : []));
  return message([1, name], [2, message([1, tensor])]);
}

export function weightsOf(name, count) {
  const random = seededRandom(name);
  return Float32Array.from({ length: count }, () => random() - 0.5);
}

function tensor(name, shape, { fill, external } = {}) {
  const numbers = weightsOf(name, shape[0] * shape[1]);
  if (fill !== undefined) numbers.fill(fill);
  const data = external
    ? [
        [13, entry(['location', external])],
        [14, 1],
      ]
    : [[9, new Uint8Array(numbers.buffer)]];
  return message(...all(1, shape), [2, FLOAT], [8, name], ...data);
}

function write(metadata, { nodes, tensors, input, outputs }) {
  const graph = message(...all(1, nodes), [2, 'test'], ...all(5, tensors), [11, input], ...all(12, outputs));
  const entries = Object.entries(metadata).flatMap(([key, value]) =>
    value ? [entry([`gen_policy.${key}`, value])] : [],
  );
  return newFile('model.onnx', message([1, 8], [7, graph], [8, message([2, 17])], ...all(14, entries)));
}

/** policy = planes x `in` x `out`, and value = tanh(planes x `worth`). `out` changes that tensor, and `last` is the policy's last operator. */
export function boardModel({
  metadata,
  planes = 16,
  batch = 'batch',
  names = ['board', 'policy'],
  width,
  out,
  last = 'Identity',
} = {}) {
  const given = { encoding: 'board', vocabulary: 'lc0', ...metadata };
  const tokens = width ?? new Vocabulary(given.vocabulary ?? 'lc0').tokens.length;
  return write(given, {
    input: port(names[0], FLOAT, [batch, planes, 8, 8]),
    outputs: [port(names[1], FLOAT, []), port('value', FLOAT, [])],
    tensors: [
      tensor('in', [64 * planes, HIDDEN]),
      tensor('out', [HIDDEN, tokens], out),
      tensor('worth', [64 * planes, 1]),
    ],
    nodes: [
      node('Flatten', [names[0]], 'flat'),
      node('MatMul', ['flat', 'in'], 'hidden'),
      node('MatMul', ['hidden', 'out'], 'scores'),
      node(last, ['scores'], names[1]),
      node('MatMul', ['flat', 'worth'], 'sum'),
      node('Tanh', ['sum'], 'value'),
    ],
  });
}

/** Each token's logits follow from that token alone: `embedding` x `out`. */
export function movesModel(metadata) {
  return write(
    { encoding: 'moves', vocabulary: 'philidor', context_length: '16', ...metadata },
    {
      input: port('tokens', INT64, ['batch', 'length']),
      outputs: [port('policy', FLOAT, [])],
      tensors: [tensor('embedding', [1971, HIDDEN]), tensor('out', [HIDDEN, 1971])],
      nodes: [node('Gather', ['embedding', 'tokens'], 'hidden'), node('MatMul', ['hidden', 'out'], 'policy')],
    },
  );
}

/** A row of numbers times the tensor of this name. */
export function times(row, name, columns) {
  const weights = weightsOf(name, row.length * columns);
  return Array.from({ length: columns }, (_, column) =>
    row.reduce((sum, number, at) => sum + number * weights[at * columns + column], 0),
  );
}
