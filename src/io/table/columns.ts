/** Column types as plain data, so that they cross threads and checkpoints without Arrow. Units are Arrow's numbers. */
export type ColumnType =
  | { kind: 'null' | 'bool' }
  | { kind: 'string' | 'binary'; large?: true }
  | { kind: 'int'; bits: 8 | 16 | 32 | 64; signed: boolean }
  | { kind: 'float'; bits: 16 | 32 | 64 }
  | { kind: 'decimal'; bits: number; precision: number; scale: number }
  | { kind: 'date' | 'time' | 'duration'; bits: 32 | 64; unit: number }
  | { kind: 'timestamp'; bits: 64; unit: number; zone: string | null }
  | { kind: 'list'; item: ColumnType; large?: true; size?: number }
  | { kind: 'struct'; fields: Column[] };

export interface Column {
  name: string;
  type: ColumnType;
}

/**
 * A value that survives JSON unchanged. What a JSON number cannot hold is a string: large integers in decimal,
 * NaN, infinities and -0 by name, binary and decimal values in base64.
 */
export type Cell = null | boolean | number | string | Cell[] | { [field: string]: Cell };

/** One array of cells per column. */
export type ColumnBatch = Cell[][];

export const STRING: ColumnType = { kind: 'string' };
export const BINARY: ColumnType = { kind: 'binary' };
export const BOOL: ColumnType = { kind: 'bool' };
export const INT16: ColumnType = { kind: 'int', bits: 16, signed: true };
export const INT32: ColumnType = { kind: 'int', bits: 32, signed: true };
export const INT64: ColumnType = { kind: 'int', bits: 64, signed: true };
export const FLOAT32: ColumnType = { kind: 'float', bits: 32 };
export const FLOAT64: ColumnType = { kind: 'float', bits: 64 };

export const listOf = (item: ColumnType): ColumnType => ({ kind: 'list', item });

export function structOf(fields: Record<string, ColumnType>): ColumnType {
  return { kind: 'struct', fields: Object.entries(fields).map(([name, type]) => ({ name, type })) };
}

export function typeName(type: ColumnType): string {
  switch (type.kind) {
    case 'int':
      return `${type.signed ? '' : 'u'}int${type.bits}`;
    case 'float':
      return `float${type.bits}`;
    case 'list':
      return `list of ${typeName(type.item)}`;
    default:
      return type.kind;
  }
}

/** The types that Parquet stores a column as, in its order. */
export function leavesOf(type: ColumnType): ColumnType[] {
  if (type.kind === 'list') return leavesOf(type.item);
  return type.kind === 'struct' ? type.fields.flatMap((field) => leavesOf(field.type)) : [type];
}

export function floatCell(value: number): Cell {
  return Object.is(value, -0) ? '-0' : Number.isFinite(value) ? value : String(value);
}

export function integerCell(value: bigint): Cell {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : String(value);
}

/** No row may be larger than this, by `rowBytes`. */
export const MAX_ROW_BYTES = 64 << 20;

/** About what a text takes in memory. One wide character doubles that. */
export function textBytes(text: string): number {
  return text.length > 256 && Buffer.byteLength(text) > text.length ? 2 * text.length : text.length;
}

/** Building a column copies the items of all its lists into one growing array. */
export const LIST_ITEM_BYTES = 16;

/** It goes by the type, so that a value counts the same from a plan, a checkpoint or a shard. */
export function cellBytes(type: ColumnType, cell: Cell | undefined): number {
  if (cell === null || cell === undefined) return 8;
  if (type.kind === 'string' || type.kind === 'binary') return 8 + textBytes(cell as string);
  let bytes = 8;
  if (type.kind === 'list') for (const item of cell as Cell[]) bytes += LIST_ITEM_BYTES + cellBytes(type.item, item);
  if (type.kind !== 'struct') return bytes;
  for (const field of type.fields) bytes += cellBytes(field.type, (cell as Record<string, Cell>)[field.name]);
  return bytes;
}

/** About what these cells take in memory. Part of the file format, since very large rows are grouped by it. */
export function rowBytes(columns: readonly Column[], cells: readonly Cell[]): number {
  return columns.reduce((sum, { type }, column) => sum + cellBytes(type, cells[column]), 0);
}

export const isHeldAsBits = (type: ColumnType): boolean =>
  type.kind === 'decimal' || (type.kind === 'float' && type.bits === 16);

/** Arrow has this too, but is slow to load, and a text plan has no other need of it. */
function halfFloat(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** The cell with a plain number wherever it had bits. */
export function cellValue(type: ColumnType, cell: Cell): Cell {
  if (cell === null || !leavesOf(type).some(isHeldAsBits)) return cell;
  if (type.kind === 'list') return (cell as Cell[]).map((item) => cellValue(type.item, item));
  if (type.kind === 'struct') {
    const fields = cell as Record<string, Cell>;
    return Object.fromEntries(type.fields.map(({ name, type }) => [name, cellValue(type, fields[name] ?? null)]));
  }
  if (type.kind !== 'decimal') return floatCell(halfFloat(Number(cell)));
  const hex = Buffer.from(String(cell), 'base64').reverse().toString('hex');
  return Number(`${BigInt.asIntN(type.bits, BigInt(`0x${hex}`))}e${-type.scale}`);
}

export function cellValues(type: ColumnType, cells: Cell[]): Cell[] {
  return leavesOf(type).some(isHeldAsBits) ? cells.map((cell) => cellValue(type, cell)) : cells;
}
