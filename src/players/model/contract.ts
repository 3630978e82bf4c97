// What a model must declare, as docs/players.md states it, and the messages for one that does not.

import { InputError } from '../../errors.js';
import { printable, quote } from '../../text.js';
import { VOCABULARY_NAMES, Vocabulary, type VocabularyName } from '../vocabulary.js';
import { ENCODINGS, type Encoding, type EncodingName, type InputSettings } from './encodings.js';
import type { Port, Ports } from './thread.js';

const PREFIX = 'gen_policy.';
const LC0_INPUT = '/input/planes';
const LC0_METADATA = new Map([
  [`${PREFIX}encoding`, 'lc0'],
  [`${PREFIX}vocabulary`, 'lc0'],
]);
/** `<bos>` and one move of each side. */
const LEAST_CONTEXT = 3;

/** The outputs that are read, and how many numbers each has for a position. `moves` is one for each token or legal move. */
const WIDTHS = { policy: 'moves', value: 1, wdl: 3, utility: 1, utilities: 'moves' } as const;

export interface Head {
  kind: keyof typeof WIDTHS;
  name: string;
  width: number | 'moves';
}

export interface Contract extends InputSettings {
  encoding: Encoding;
  /** The policy is the first. */
  heads: Head[];
  /** It was exported with a batch size of 1. */
  takesOneAtATime: boolean;
  /** Its encoding is only guessed, from the name of its input. */
  isFromLc0: boolean;
  /** It learned without the legality mask, so its logits for illegal moves mean something. */
  isUnmasked: boolean;
}

export const contractError = (path: string, cause: string): InputError =>
  new InputError(`the model ${path} ${cause}. Export it again to fit docs/players.md.`);

export const shapeText = (shape: Port['shape']): string => printable(`[${shape.join(', ')}]`);

const listPorts = (ports: Port[]): string =>
  ports.map(({ name, type, shape }) => `${quote(name)}, ${type} ${shapeText(shape)}`).join('; ') || 'none';

function readMetadata(path: string, metadata: ReadonlyMap<string, string>): InputSettings & { name: EncodingName } {
  function read(key: string, fits: (text: string) => boolean, expected: string): string {
    const text = metadata.get(PREFIX + key);
    if (text !== undefined && fits(text)) return text;
    const found = text === undefined ? `no ${PREFIX}${key}` : `${PREFIX}${key} ${quote(text)}`;
    throw contractError(path, `has ${found} in its metadata, where ${expected} is expected`);
  }
  const oneOf = <Name extends string>(key: string, names: readonly Name[]): Name =>
    read(key, (text) => names.includes(text as Name), names.join(' or ')) as Name;
  const name = oneOf('encoding', Object.keys(ENCODINGS) as EncodingName[]);
  if (name === 'tactics') return { name, vocabulary: undefined, contextLength: 0 };
  // No other vocabulary has `<bos>`.
  const vocabulary = new Vocabulary(
    oneOf<VocabularyName>('vocabulary', name === 'moves' ? ['philidor'] : VOCABULARY_NAMES),
  );
  if (name !== 'moves') return { name, vocabulary, contextLength: 0 };
  const isLength = (text: string): boolean => /^\d{1,9}$/.test(text) && Number(text) >= LEAST_CONTEXT;
  const contextLength = Number(read('context_length', isLength, `a number of tokens from ${LEAST_CONTEXT} up`));
  return { name, vocabulary, contextLength };
}

function fitsInput({ type, shape }: Port, encoding: Encoding): boolean {
  const [batch, ...rest] = shape;
  const sizesFit = encoding.shape.every((size, at) => typeof rest[at] === 'string' || rest[at] === size);
  const batchFits = batch === 1 || typeof batch === 'string';
  return type === encoding.type && rest.length === encoding.shape.length && sizesFit && batchFits;
}

/** The shapes of outputs are checked when the model runs, since a file need not declare them. */
export function readContract(path: string, metadata: ReadonlyMap<string, string>, ports: Ports): Contract {
  const [input] = ports.inputs;
  const isLc0 = input?.name === LC0_INPUT && !metadata.has(`${PREFIX}encoding`);
  const { name, ...settings } = readMetadata(path, isLc0 ? LC0_METADATA : metadata);
  const encoding = ENCODINGS[name];
  if (!input || ports.inputs.length > 1 || !fitsInput(input, encoding)) {
    const expected = `${encoding.type} ${shapeText(['batch', ...encoding.shape])}`;
    throw contractError(path, `takes ${listPorts(ports.inputs)}, where the ${name} encoding is one input, ${expected}`);
  }
  const heads = (Object.keys(WIDTHS) as Head['kind'][]).flatMap((kind): Head | [] => {
    const port = ports.outputs.find((output) => output.name === kind || output.name === `/output/${kind}`);
    const width = WIDTHS[kind] === 'moves' ? (settings.vocabulary?.tokens.length ?? 'moves') : WIDTHS[kind];
    if (port?.type === 'float32') return { kind, name: port.name, width };
    if (!port && kind !== 'policy') return [];
    const expected = `"${kind}", float32 ${shapeText(['batch', width])}`;
    throw contractError(path, `gives ${listPorts(ports.outputs)}, where ${expected} is expected`);
  });
  const isUnmasked = name === 'moves' || metadata.get(`${PREFIX}unmasked`) === 'true';
  return { ...settings, encoding, heads, takesOneAtATime: input.shape[0] === 1, isFromLc0: isLc0, isUnmasked };
}
