// Cuts a stream of bytes into lines of text.

import { isAscii } from 'node:buffer';
import { InputError } from '../errors.js';
import { displayName } from './bytes.js';
import { decodeText } from './encoding.js';

export const MAX_LINE_BYTES = 1 << 20;

const LINE_BREAK = /\r*\n|\r/;

function splitLines(bytes: Buffer): string[] {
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
        'Save the file with one position per line.',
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
