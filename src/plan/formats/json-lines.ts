import { InputError } from '../../errors.js';
import type { Cell } from '../../io/columns.js';
import { canonicalName } from '../table.js';
import type { Lines } from './fen-list.js';
import { MAX_COLUMNS, type RecordSource, type TextRecord } from './records.js';

const MAX_NESTING = 100;
/** The closing quote is optional, or a string that lacks it would be read again from each quote inside. */
const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"?/g;
const AWKWARD = /\d{16}|NaN|Infinity/;
const STRING_OR_AWKWARD = new RegExp(`${STRINGS.source}|(?<![\\d.eE+-])-?\\d{16,}(?![\\d.eE])|NaN|-?Infinity`, 'g');

/** Keeps the digits of integers that a double would round, as text, and takes Python's NaN for null, and its Infinity. */
function withSafeNumbers(json: string, isVersion1: boolean): string {
  return json.replace(STRING_OR_AWKWARD, (token) => {
    if (token.startsWith('"') || Number.isSafeInteger(Number(token))) return token;
    if (token.endsWith('y') && !isVersion1) return token.replace('Infinity', '1e999');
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

function parseObject(json: string, isVersion1: boolean): Record<string, Cell> | string {
  if (json.length > 2 * MAX_NESTING && isTooDeep(json)) return `the JSON is nested more than ${MAX_NESTING} deep`;
  try {
    const value = JSON.parse(AWKWARD.test(json) ? withSafeNumbers(json, isVersion1) : json);
    return value && typeof value === 'object' && !Array.isArray(value) ? value : 'the line is not a JSON object';
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // Node's own wording varies by version, and a reason may end up in a dataset.
    return 'the line is not valid JSON';
  }
}

/** The keys of a line's object, if it has one. */
export function keysOf(line: string): string[] {
  const object = parseObject(line.trim().replace(/,$/, ''), false);
  return typeof object === 'string' ? [] : Object.keys(object);
}

/** One object per line. An array that has one object on each line is read too. */
export function jsonLinesSource(path: string, lines: Lines, isVersion1 = false): RecordSource<Cell> {
  const names: string[] = [];
  const places = new Map<string, number>();
  function placeOf(key: string, line: number): number {
    if (!places.has(key)) {
      if (places.size === MAX_COLUMNS)
        throw new InputError(`${path}, line ${line}: there are over ${MAX_COLUMNS} keys. Drop some.`);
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
        const object = parseObject(text.replace(/,$/, ''), isVersion1);
        if (typeof object === 'string') return { values: [], line, text, fault: object };
        const values: Cell[] = [];
        for (const [key, value] of Object.entries(object)) values[placeOf(key, line)] = value;
        return { values, line };
      });
    }
  }
  return { names, records };
}
