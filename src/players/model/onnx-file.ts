// Reads an ONNX file, and from it the two things that the runtime does not tell: its metadata, and any other file it names.

import { readFile } from 'node:fs/promises';
import protobuf from 'protobufjs/light.js';
import { InputError, messageOf } from '../../errors.js';
import { statIfPresent } from '../../io/files.js';
import { sha256 } from '../../io/hash.js';
import { printable, quote } from '../../text.js';
import { MODEL_CHOICES, modelPath } from './built-in.js';

/** WebAssembly has 4 GiB, and holds the weights several times while it loads them. */
const MAX_BYTES = 1 << 30;
const METADATA_FIELD = 14;

const messageWith = (...fields: [type: string, id: number][]): protobuf.IType => ({
  fields: Object.fromEntries(fields.map(([type, id]) => [`${type}${id}`, { rule: 'repeated', type, id }])),
});

/** Those fields of onnx.proto that lead to a tensor. A field's name is its type and its number. */
const MODEL = protobuf.Root.fromJSON({
  nested: {
    Model: messageWith(['Graph', 7], ['Entry', METADATA_FIELD], ['Function', 25]),
    Graph: messageWith(['Node', 1], ['Tensor', 5], ['SparseTensor', 15]),
    Function: messageWith(['Node', 7], ['Attribute', 11]),
    Node: messageWith(['Attribute', 5]),
    Attribute: messageWith(
      ['Tensor', 5],
      ['Graph', 6],
      ['Tensor', 10],
      ['Graph', 11],
      ['SparseTensor', 22],
      ['SparseTensor', 23],
    ),
    SparseTensor: messageWith(['Tensor', 1], ['Tensor', 2]),
    Tensor: { fields: { external: { rule: 'repeated', type: 'Entry', id: 13 } } },
    Entry: { fields: { key: { type: 'string', id: 1 }, value: { type: 'string', id: 2 } } },
  },
}).lookupType('Model');

type Entry = { key: string; value: string };

/** The first file that a tensor within this message keeps its numbers in. */
function externalFile(message: object): string | undefined {
  const { external } = message as { external?: Entry[] };
  if (external?.length) return external.find(({ key }) => key === 'location')?.value ?? '';
  const inner: object[] = Object.values(message).filter(Array.isArray).flat();
  return inner.map(externalFile).find((file) => file !== undefined);
}

export interface OnnxFile {
  /** As the user gave it: a path, or the name of a built-in model. */
  name: string;
  /** In shared memory, so that threads need no copies. */
  bytes: Uint8Array;
  metadata: Map<string, string>;
  sha256: string;
}

const notOnnx = (path: string, cause: string): InputError =>
  new InputError(`${path} is damaged, or is not an ONNX model (${printable(cause)}). Export or download it again.`);

export async function readOnnxFile(name: string): Promise<OnnxFile> {
  const path = modelPath(name);
  const stats = statIfPresent(path);
  if (!stats?.isFile()) throw new InputError(`the model ${path} is not a file. Give ${MODEL_CHOICES}.`);
  if (stats.size > MAX_BYTES) throw new InputError(`${path} is over the limit of 1 GiB for a model. Quantise it.`);
  const stored = await readFile(path);
  if (stored.toString('hex', 0, 2) === '1f8b') {
    throw new InputError(
      `${path} is compressed with gzip. Unpack an ONNX file with \`gunzip\`, or convert an Lc0 network with \`lc0 leela2onnx\`.`,
    );
  }
  let model: { Graph7?: object[]; Entry14?: Entry[] };
  try {
    model = MODEL.decode(stored) as typeof model;
  } catch (error) {
    throw notOnnx(path, messageOf(error));
  }
  if (!model.Graph7?.length) throw notOnnx(path, 'it has no graph');
  const other = externalFile(model);
  if (other !== undefined) {
    throw new InputError(
      `${path} keeps weights in another file, ${quote(other)}, but a model must be one file. ` +
        'Save it again without external data, as `onnx.save(onnx.load(PATH), NEW_PATH)` does.',
    );
  }
  const bytes = new Uint8Array(new SharedArrayBuffer(stored.length));
  bytes.set(stored);
  return {
    name,
    bytes,
    metadata: new Map(model.Entry14?.map(({ key, value }) => [key, value])),
    sha256: sha256(stored),
  };
}

/** The file's bytes with other metadata. All its other fields are copied as they are. */
export function withMetadata({ bytes }: OnnxFile, metadata: ReadonlyMap<string, string>): Uint8Array {
  const reader = protobuf.Reader.create(bytes);
  const fields: Uint8Array[] = [];
  while (reader.pos < reader.len) {
    const [start, tag] = [reader.pos, reader.uint32()];
    reader.skipType(tag & 7);
    if (tag >>> 3 !== METADATA_FIELD) fields.push(bytes.subarray(start, reader.pos));
  }
  const entries = [...metadata].map(([key, value]) => ({ key, value }));
  return Buffer.concat([...fields, MODEL.encode({ Entry14: entries }).finish()]);
}
