// Reads a text file or standard input, unpacked, as a stream of bytes or of lines.

import { isAscii, isUtf8 } from 'node:buffer';
import type { Hash } from 'node:crypto';
import { constants, createReadStream, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { ExpectedError, FormatError, InputError, isSystemError, messageOf } from '../../errors.js';
import { statIfPresent } from '../files.js';
import { decompressBzip2, decompressGzip, decompressZstd } from './decompress.js';
import { readMember, type ZipMember } from './zip.js';

const CHUNK_BYTES = 1 << 18;
const DECOMPRESSORS: [magic: RegExp, decompress: (chunks: AsyncIterable<Buffer>) => AsyncIterable<Buffer>][] = [
  [/^1f8b/, decompressGzip],
  [/^(28b52ffd|5.2a4d18)/, decompressZstd],
  [/^425a683[1-9]/, decompressBzip2],
];
const UNREADABLE: [magic: RegExp, what: string][] = [
  [/^fd377a585a00/, 'is compressed with xz. Unpack it with `unxz`, or use gzip or zstd'],
  [/^504b0304/, 'is a zip archive, which cannot be read from a pipe or another archive. Give the .zip file itself'],
  [/^377abcaf271c/, 'is a 7z archive. Unpack it first'],
  [/^.{514}7573746172(00|20)/, 'is a tar archive. Unpack it first'],
  [/^d0cf11e0/, 'is a spreadsheet. Save the sheet as CSV'],
  [/^50415231/, 'is Parquet, which cannot be read from a pipe or an archive. Give the .parquet file itself'],
];

export const STDIN = '-';

export const displayName = (path: string): string => (path === STDIN ? 'standard input' : path);

/** The first `length` or more bytes of a stream, and the whole stream. */
export async function peek(chunks: AsyncIterable<Buffer>, length: number): Promise<[Buffer, AsyncIterable<Buffer>]> {
  const source = chunks[Symbol.asyncIterator]();
  const taken: Buffer[] = [];
  for (let bytes = 0; bytes < length; ) {
    const next = await source.next();
    if (next.done) break;
    taken.push(next.value);
    bytes += next.value.length;
  }
  const head = Buffer.concat(taken);
  let headDue = head.length > 0;
  const iterator: AsyncIterator<Buffer> = {
    async next() {
      if (!headDue) return source.next();
      headDue = false;
      return { value: head };
    },
    return: async () => (await source.return?.()) ?? { done: true, value: undefined },
  };
  return [head, { [Symbol.asyncIterator]: () => iterator }];
}

export interface Reading {
  /** Read in place of the path, which then only names it. */
  member?: ZipMember | undefined;
  /** Counts bytes as stored. */
  onRead?: (bytes: number) => void;
  /** Sees the bytes as stored, but not those in a zip archive. */
  digest?: Hash | undefined;
  /** Ends even a wait on an idle pipe. */
  signal?: AbortSignal;
}

function openStream(path: string): Readable {
  if (path === STDIN) return process.stdin;
  if (!statIfPresent(path)?.isFIFO()) return createReadStream(path, { highWaterMark: CHUNK_BYTES });
  // A file stream's wait on a pipe cannot be ended, not even by exiting. A socket's can.
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

async function* readRaw(path: string, { onRead, digest, signal }: Reading): AsyncGenerator<Buffer> {
  const stream = openStream(path);
  for await (const chunk of signal ? addAbortSignal(signal, stream) : stream) {
    onRead?.(chunk.length);
    digest?.update(chunk);
    yield chunk;
  }
}

async function* decompressed(path: string, reading: Reading): AsyncGenerator<Buffer> {
  const { member, onRead, signal } = reading;
  try {
    const [head, chunks] = await peek(member ? readMember(member, onRead) : readRaw(path, reading), 4);
    if (head.length < 4 && /\.(gz|zst|bz2)$/i.test(path)) throw new Error('it is empty');
    const decompress = DECOMPRESSORS.find(([magic]) => magic.test(head.toString('hex', 0, 4)))?.[1];
    yield* decompress?.(chunks) ?? chunks;
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof ExpectedError || isSystemError(error)) throw error;
    throw new InputError(
      `${displayName(path)} is truncated or corrupt (${messageOf(error).replace(/\.$/, '')}). Download or compress it again.`,
    );
  }
}

/** A few NULs do not make a file binary: C programs leave them at the ends of lines. */
function isBinary(head: Buffer): boolean {
  const text = head.toString('latin1', 0, 512).replace(/(?<=[^\0])\0+(?=[\r\n]|$)/g, '');
  return head.subarray(0, 512).includes(0) && 20 * (text.match(/[^\t-\r -\xff]/g)?.length ?? 0) > text.length;
}

/** gzip, zstd and bzip2 are unpacked, and UTF-16 becomes UTF-8, all told by content. */
export async function* readTextBytes(path: string, reading: Reading = {}): AsyncGenerator<Buffer> {
  const [head, chunks] = await peek(decompressed(path, reading), 512);
  const marked = getBOMEncoding(head);
  const utf16 = marked?.startsWith('utf-16') ? new TextDecoder(marked) : undefined;
  const refusal =
    UNREADABLE.find(([magic]) => magic.test(head.toString('hex', 0, 512)))?.[1] ??
    (!utf16 && isBinary(head)
      ? 'is not a text file. Give Parquet or UTF-8 text, plain or as .gz, .zst, .bz2 or .zip'
      : '');
  for await (const chunk of chunks) {
    if (refusal) throw new FormatError(displayName(path), refusal);
    yield utf16 ? Buffer.from(utf16.decode(chunk, { stream: true })) : chunk;
  }
}

/** One line or tag. Nothing marks Windows-1252, and detectors misread it: "Núñez" comes out in Cyrillic. */
export const decodeText = (bytes: Buffer): string => legacyHookDecode(bytes, isUtf8(bytes) ? 'utf-8' : 'windows-1252');

const MAX_LINE_BYTES = 1 << 20;

/** The look-behind lets only the first CR of a run search for its LF, which keeps the time linear. */
const LINE_BREAK = /(?<!\r)\r*\n|\r/;

export function splitLines(bytes: Buffer): string[] {
  const raw = bytes.toString('latin1').split(LINE_BREAK);
  // ASCII needs no decoding, and nearly every plan is ASCII.
  const lines = isAscii(bytes) ? raw : raw.map((line) => decodeText(Buffer.from(line, 'latin1')));
  if (lines.at(-1) === '') lines.pop();
  // A byte order mark can open any line of files that were joined; DOS ends a file with Ctrl-Z.
  return lines.map((line) => (line.charCodeAt(0) === 0xfeff || line === '\x1a' ? line.slice(1) : line));
}

/** Every line, empty ones included, whatever the line ending. */
export async function* readLines(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<string[]> {
  let rest = Buffer.alloc(0);
  let linesRead = 0;
  const refuse = (index: number): never => {
    throw new InputError(
      `${displayName(path)}, line ${linesRead + index + 1}: the line is longer than the limit of 1 MiB. ` +
        'Save the file with one row per line.',
    );
  };
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([rest, chunk]);
    // A final CR may be half of a CRLF.
    const end = 1 + (bytes.includes(10) || bytes.length < 2 ? bytes.lastIndexOf(10) : bytes.lastIndexOf(13, -2));
    const lines = splitLines(bytes.subarray(0, end));
    rest = bytes.subarray(end);
    if (lines[0] !== undefined && lines[0].length > MAX_LINE_BYTES) refuse(0);
    if (rest.length > MAX_LINE_BYTES) refuse(lines.length);
    linesRead += lines.length;
    if (lines.length) yield lines;
  }
  if (rest.length) yield splitLines(rest);
}
