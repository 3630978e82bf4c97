// The types that values of text formats have, and the cells that they become.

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
} from '../../io/columns.js';
import { MISSING } from '../table.js';

export const UNKNOWN: ColumnType = { kind: 'null' };
/** Objects with more keys than this are maps, not records, and are kept as JSON text. */
const MAX_FIELDS = 256;
const MAX_DEPTH = 16;

/** No leading zeros and no overflow, so that ids made of digits lose nothing. */
const INTEGER = /^-?(0|[1-9]\d{0,17})$/;
const DECIMAL = /^-?((0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d{1,3})?|inf)$/;

/** The narrowest type that holds both; text holds anything. */
export function widenType(a: ColumnType, b: ColumnType): ColumnType {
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

/** Spells `+56`, `.5`, `Infinity` and a typeset minus as the patterns above expect. */
function plainNumber(text: string): string {
  if (!/^[+\u2212.I]|^-[.I]|^inf/.test(text)) return text;
  const signed = text.replace('\u2212', '-').replace(/^\+(?!-)/, '');
  return signed.replace(/^(-?)\./, '$10.').replace(/^(-?)inf(inity)?$/i, '$1inf');
}

/** `decimalComma` is for semicolon files, which come from places that write 0,5. */
export function textTyping(decimalComma: boolean, isVersion1: boolean): Typing<string> {
  const numberOf = (text: string): string => {
    const pointed = decimalComma ? text.replace(',', '.') : text;
    return isVersion1 ? pointed : plainNumber(pointed);
  };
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
  // JSON, which checkpoints are, would make an infinity null.
  if (typeof value === 'number' && !Number.isFinite(value)) return floatCell(value);
  if (type.kind === 'string') return typeof value === 'string' ? value : JSON.stringify(value);
  if (type.kind === 'list') return (value as Cell[]).map((item) => jsonCell(item, type.item));
  if (type.kind !== 'struct') return value;
  const own = new Map(Object.entries(value));
  return Object.fromEntries(type.fields.map(({ name, type }) => [name, jsonCell(own.get(name) ?? null, type)]));
}

export const JSON_TYPING: Typing<Cell> = { typeOf: (value) => jsonType(value, 0), cellOf: jsonCell };
