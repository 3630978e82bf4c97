// JSON Lines, also as Python writes them, and chess.com's monthly archive, which is turned into them.

import { InputError, messageOf } from '../../errors.js';
import type { Cell } from '../../io/table/columns.js';
import { displayName, peek } from '../../io/text/text-file.js';
import { formatCount, printable } from '../../text.js';
import { canonicalName } from '../table.js';
import { type Lines, MAX_COLUMNS, type RecordSource, type TextRecord } from './records.js';

const MAX_NESTING = 100;
/** The closing quote is optional, or a string that lacks it would be read again from each quote inside. */
const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"?/g;
const AWKWARD = /\d{16}|NaN|Infinity/;
const STRING_OR_AWKWARD = new RegExp(`${STRINGS.source}|(?<![\\d.eE+-])-?\\d{16,}(?![\\d.eE])|NaN|-?Infinity`, 'g');

/** Quotes integers that a double would round, and spells Python's NaN as null and its Infinity as 1e999. */
function withSafeNumbers(json: string): string {
  return json.replace(STRING_OR_AWKWARD, (token) => {
    if (token.startsWith('"') || Number.isSafeInteger(Number(token))) return token;
    if (token.endsWith('y')) return token.replace('Infinity', '1e999');
    return /\d$/.test(token) ? `"${token}"` : 'null';
  });
}

function isTooDeep(json: string): boolean {
  let depth = 0;
  for (const [bracket] of json.replace(STRINGS, '').matchAll(/[[\]{}]/g)) {
    depth += '[{'.includes(bracket) ? 1 : -1;
    if (depth > MAX_NESTING) return true;
  }
  return false;
}

function parseObject(json: string): Record<string, Cell> | string {
  if (json.length > 2 * MAX_NESTING && isTooDeep(json)) return `the JSON is nested more than ${MAX_NESTING} deep`;
  try {
    const value = JSON.parse(AWKWARD.test(json) ? withSafeNumbers(json) : json);
    return value && typeof value === 'object' && !Array.isArray(value) ? value : 'the line is not a JSON object';
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // Node's own wording varies by version, and a reason may end up in a dataset.
    return 'the line is not valid JSON';
  }
}

/** The keys of a line's object, if it has one. */
export function keysOf(line: string): string[] {
  const object = parseObject(line.trim().replace(/,$/, ''));
  return typeof object === 'string' ? [] : Object.keys(object);
}

/** One object per line. An array that has one object on each line is read too. */
export function jsonLinesSource(path: string, lines: Lines): RecordSource<Cell> {
  const names: string[] = [];
  const places = new Map<string, number>();
  function placeOf(key: string, line: number): number {
    if (!places.has(key)) {
      if (places.size === MAX_COLUMNS)
        throw new InputError(`${path}, line ${line}: there are over ${formatCount(MAX_COLUMNS)} keys. Drop some.`);
      const name = canonicalName(key);
      places.set(key, names.includes(name) ? names.indexOf(name) : names.push(name) - 1);
    }
    return places.get(key) ?? 0;
  }
  async function* records(): AsyncGenerator<TextRecord<Cell>[]> {
    let line = 0;
    for await (const batch of lines()) {
      yield batch.flatMap((untrimmed): TextRecord<Cell> | [] => {
        line++;
        const text = untrimmed.trim();
        if (/^([[\]]?$|#|\/\/)/.test(text)) return [];
        const object = parseObject(text.replace(/,$/, ''));
        if (typeof object === 'string') return { values: [], line, text, fault: object };
        const values: Cell[] = [];
        for (const [key, value] of Object.entries(object)) values[placeOf(key, line)] = value;
        return { values, line };
      });
    }
  }
  return { names, records };
}

/** The archive is one JSON document, with its games under "games". */
const ARCHIVE = /^\s*\{\s*"games"\s*:\s*\[/;

async function* gamesAsLines(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { JSONParser } = await import('@streamparser/json');
  const parser = new JSONParser({ paths: ['$.games.*'], keepStack: false });
  const lines: string[] = [];
  // A game's "fen" is its last position, and would make the row a position.
  parser.onValue = ({ value }) => lines.push(`${JSON.stringify({ ...(value as object), fen: undefined })}\n`);
  const damaged = (cause: string): InputError =>
    new InputError(`${displayName(path)} is not valid JSON (${printable(cause)}). Download it again.`);
  for await (const chunk of chunks) {
    try {
      parser.write(chunk);
    } catch (error) {
      throw damaged(messageOf(error));
    }
    if (lines.length) yield Buffer.from(lines.splice(0).join(''));
  }
  if (!parser.isEnded) throw damaged('it is cut short');
}

/** An archive becomes JSON Lines, with a game on each line. Any other text passes unchanged. */
export async function withArchiveAsLines(path: string, stream: AsyncIterable<Buffer>): Promise<AsyncIterable<Buffer>> {
  const [head, chunks] = await peek(stream, 256);
  return ARCHIVE.test(new TextDecoder().decode(head.subarray(0, 256))) ? gamesAsLines(path, chunks) : chunks;
}
