// Gives the columns of a text format their types, from all of their values.

import { InputError } from '../../errors.js';
import { BOOL, type Cell, type ColumnType, FLOAT64, INT64, integerCell, listOf, STRING } from '../../io/columns.js';
import { isKnownColumn, MISSING, type PlanTable, type RawRow } from '../table.js';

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
export interface Typing<Value> {
  typeOf(value: Value): ColumnType;
  cellOf(value: Value, type: ColumnType): Cell;
}

/** `decimalComma` is for semicolon files, which come from places that write 0,5. */
export function textTyping(decimalComma: boolean): Typing<string> {
  const pointed = (text: string): string => (decimalComma ? text.replace(',', '.') : text);
  return {
    typeOf(text) {
      if (MISSING.test(text)) return UNKNOWN;
      if (INTEGER.test(text)) return INT64;
      return DECIMAL.test(pointed(text)) ? FLOAT64 : /^(true|false)$/i.test(text) ? BOOL : STRING;
    },
    cellOf(text, { kind }) {
      if (kind === 'string') return text || null;
      if (MISSING.test(text)) return null;
      if (kind === 'int') return integerCell(BigInt(text));
      return kind === 'bool' ? /^t/i.test(text) : pointed(text).replace('inf', 'Infinity');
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
  if (type.kind === 'string') return typeof value === 'string' ? value : JSON.stringify(value);
  if (type.kind === 'list') return (value as Cell[]).map((item) => jsonCell(item, type.item));
  if (type.kind !== 'struct') return value;
  const own = new Map(Object.entries(value));
  return Object.fromEntries(type.fields.map(({ name, type }) => [name, jsonCell(own.get(name) ?? null, type)]));
}

export const JSON_TYPING: Typing<Cell> = { typeOf: (value) => jsonType(value, 0), cellOf: jsonCell };

export const MAX_COLUMNS = 1000;

export interface TextRecord<Value> extends Omit<RawRow, 'cells'> {
  /** By place in `names`. */
  values: (Value | undefined)[];
}

/** A text format whose rows have named, untyped values. */
export interface RecordSource<Value> {
  /** Complete once the records have been read. An empty name is a column without a header. */
  names: string[];
  typing: Typing<Value>;
  records(): AsyncIterable<TextRecord<Value>[]>;
}

/** Reads the whole file once, to count its rows and to find a type for each column that holds all its values. */
export async function openRecordTable<Value>(
  path: string,
  { names, typing, records }: RecordSource<Value>,
): Promise<PlanTable> {
  const types: ColumnType[] = [];
  let rows = 0;
  for await (const batch of records()) {
    rows += batch.length;
    for (const { values } of batch) {
      for (const [place, value] of values.entries()) {
        const known = types[place] ?? (isKnownColumn(names[place] ?? '') ? STRING : UNKNOWN);
        types[place] = known === STRING || value === undefined ? known : widenType(known, typing.typeOf(value));
      }
    }
  }
  const columns = names.flatMap((name, place) => {
    const type = types[place] ?? UNKNOWN;
    if (!name && type === UNKNOWN) return [];
    return { name: name || `column_${place + 1}`, type: type === UNKNOWN ? STRING : type, place };
  });
  const twice = columns.find(({ name }, index) => columns.findIndex((other) => other.name === name) < index);
  if (twice) throw new InputError(`${path}: two columns are named ${JSON.stringify(twice.name)}. Rename one.`);
  async function* read(firstRow: number): AsyncGenerator<RawRow[]> {
    let skip = firstRow;
    for await (const batch of records()) {
      yield batch.slice(skip).map(({ values, ...rest }) => ({
        ...rest,
        cells: columns.map(({ place, type }) =>
          values[place] === undefined ? null : typing.cellOf(values[place], type),
        ),
      }));
      skip = Math.max(0, skip - batch.length);
    }
  }
  return { columns: columns.map(({ name, type }) => ({ name, type })), rows, notes: [], read };
}
