// Turns the untyped records of a text format into a table: each column gets the type that holds all of its values.

import { InputError } from '../../errors.js';
import {
  BOOL,
  type Cell,
  type ColumnType,
  FLOAT64,
  floatCell,
  INT64,
  integerCell,
  listOf,
  STRING,
} from '../../io/table/columns.js';
import { quote } from '../../text.js';
import { KNOWN_COLUMNS, MISSING, type PlanTable, type RawRow, skipItems } from '../table.js';

export const MAX_COLUMNS = 1000;

/** A text file's lines, which can be read any number of times. */
export type Lines = () => AsyncIterable<string[]>;

export interface TextRecord<Value> extends Omit<RawRow, 'cells'> {
  /** By place in `names`. */
  values: (Value | undefined)[];
}

/** A text format whose rows have named, untyped values. */
export interface RecordSource<Value> {
  /** Complete once the records have been read. An empty name is a column without a header. */
  names: string[];
  records(): AsyncIterable<TextRecord<Value>[]>;
}

const UNKNOWN: ColumnType = { kind: 'null' };
/** Objects with more keys than this are maps, not records, and are kept as JSON text. */
const MAX_FIELDS = 256;
const MAX_DEPTH = 16;

/** No leading zeros and no overflow, so that ids made of digits lose nothing. */
const INTEGER = /^-?(0|[1-9]\d{0,17})$/;
const DECIMAL = /^-?((0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d{1,3})?|inf)$/;

/** The narrowest type that holds both; text holds anything. */
function widenType(a: ColumnType, b: ColumnType): ColumnType {
  if (a === b || b.kind === 'null') return a;
  if (a.kind === 'null') return b;
  if (a.kind === 'list' && b.kind === 'list') return listOf(widenType(a.item, b.item));
  if (a.kind === 'struct' && b.kind === 'struct') {
    const fields = new Map(a.fields.map(({ name, type }) => [name, type]));
    for (const { name, type } of b.fields) fields.set(name, widenType(fields.get(name) ?? UNKNOWN, type));
    return fields.size > MAX_FIELDS
      ? STRING
      : { kind: 'struct', fields: Array.from(fields, ([name, type]) => ({ name, type })) };
  }
  return [a, b].every(({ kind }) => kind === 'int' || kind === 'float') ? FLOAT64 : STRING;
}

/** How a text format's values get types, and become cells of a column's final type. */
interface Typing<Value> {
  typeOf(value: Value): ColumnType;
  cellOf(value: Value, type: ColumnType): Cell;
}

/** Spells `+56`, `.5`, `Infinity` and a typeset minus as the patterns above expect. */
function plainNumber(text: string): string {
  if (!/^[+\u2212.I]|^-[.I]|^inf/.test(text)) return text;
  const signed = text.replace('\u2212', '-').replace(/^\+(?!-)/, '');
  return signed.replace(/^(-?)\./, '$10.').replace(/^(-?)inf(inity)?$/i, '$1inf');
}

/** `decimalComma` is for semicolon files, which come from places that write 0,5. */
export function textTyping(decimalComma: boolean): Typing<string> {
  const numberOf = (text: string): string => plainNumber(decimalComma ? text.replace(',', '.') : text);
  return {
    typeOf(text) {
      if (MISSING.test(text)) return UNKNOWN;
      const number = numberOf(text);
      if (INTEGER.test(number)) return INT64;
      return DECIMAL.test(number) ? FLOAT64 : /^(true|false)$/i.test(text) ? BOOL : STRING;
    },
    cellOf(text, { kind }) {
      if (kind === 'string') return text || null;
      if (MISSING.test(text)) return null;
      if (kind === 'int') return integerCell(BigInt(numberOf(text)));
      return kind === 'bool' ? /^t/i.test(text) : numberOf(text).replace('inf', 'Infinity');
    },
  };
}

function jsonType(value: Cell, depth: number): ColumnType {
  if (value === null) return UNKNOWN;
  if (typeof value === 'number') return Number.isSafeInteger(value) ? INT64 : FLOAT64;
  if (typeof value !== 'object' || depth > MAX_DEPTH) return typeof value === 'boolean' ? BOOL : STRING;
  if (Array.isArray(value))
    return listOf(value.reduce((type: ColumnType, item) => widenType(type, jsonType(item, depth + 1)), UNKNOWN));
  const fields = Object.entries(value).map(([name, item]) => ({ name, type: jsonType(item, depth + 1) }));
  // Parquet has no empty struct.
  return fields.length && fields.length <= MAX_FIELDS ? { kind: 'struct', fields } : STRING;
}

function jsonCell(value: Cell, type: ColumnType): Cell {
  if (value === null) return null;
  // Checkpoints are JSON, in which an infinity would become null.
  if (typeof value === 'number' && !Number.isFinite(value)) return floatCell(value);
  if (type.kind === 'string') return typeof value === 'string' ? value : JSON.stringify(value);
  if (type.kind === 'list') return (value as Cell[]).map((item) => jsonCell(item, type.item));
  if (type.kind !== 'struct') return value;
  const own = new Map(Object.entries(value));
  return Object.fromEntries(type.fields.map(({ name, type }) => [name, jsonCell(own.get(name) ?? null, type)]));
}

export const JSON_TYPING: Typing<Cell> = { typeOf: (value) => jsonType(value, 0), cellOf: jsonCell };

/** With this many more words than numbers, a column is plainly text, and its further values are not looked at. */
const PLAINLY_TEXT = 1000;

/** The type that holds a column's values so far, and whether a few odd ones have made text of numbers. */
class TypeGuess<Value> {
  type = UNKNOWN;
  private numbers = 0;
  private others = 0;
  private firstOther = '';

  constructor(private readonly typing: Typing<Value>) {}

  add(value: Value, line: number | undefined): void {
    if (this.type === STRING && this.others > this.numbers + PLAINLY_TEXT) return;
    const type = this.typing.typeOf(value);
    this.type = widenType(this.type, type);
    if (type.kind === 'int' || type.kind === 'float') this.numbers++;
    else if (type !== UNKNOWN && !this.others++)
      this.firstOther = `line ${line} has ${quote(typeof value === 'string' ? value : JSON.stringify(value), 40)}`;
  }

  get oddCell(): string | undefined {
    return this.others && this.others <= this.numbers ? this.firstOther : undefined;
  }
}

/** Reads the whole file once, to count its rows and to find a type for each column that holds all its values. */
export async function openRecordTable<Value>(
  path: string,
  { names, records }: RecordSource<Value>,
  typing: Typing<Value>,
): Promise<PlanTable> {
  const guesses: (TypeGuess<Value> | undefined)[] = [];
  let rows = 0;
  for await (const batch of records()) {
    rows += batch.length;
    for (const { values, line } of batch) {
      for (const [place, value] of values.entries()) {
        if (value === undefined || KNOWN_COLUMNS.includes(names[place] ?? '')) continue;
        guesses[place] ??= new TypeGuess(typing);
        guesses[place].add(value, line);
      }
    }
  }
  const columns = names.flatMap((name, place) => {
    const type = guesses[place]?.type ?? UNKNOWN;
    if (!name && type === UNKNOWN) return [];
    return { name: name || `column_${place + 1}`, type: type === UNKNOWN ? STRING : type, place };
  });
  const notes = columns.flatMap(({ name, place }) => {
    const odd = guesses[place]?.oddCell;
    return odd ? `${path}: column ${quote(name)} is kept as text, not numbers, because ${odd}.` : [];
  });
  const twice = columns.find(({ name }, index) => columns.findIndex((other) => other.name === name) < index);
  if (twice) throw new InputError(`${path}: two columns are named ${JSON.stringify(twice.name)}. Rename one.`);
  async function* read(firstRow: number): AsyncGenerator<RawRow[]> {
    for await (const batch of skipItems(records(), firstRow)) {
      yield batch.map(({ values, ...rest }) => ({
        ...rest,
        cells: columns.map(({ place, type }) =>
          values[place] === undefined ? null : typing.cellOf(values[place], type),
        ),
      }));
    }
  }
  return { columns: columns.map(({ name, type }) => ({ name, type })), rows, notes, read };
}
