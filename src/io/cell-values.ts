// A cell holds a half float or a decimal as its bits, so that it is carried along exactly. These give the numbers.

import { type Cell, type ColumnType, floatCell, leavesOf } from './columns.js';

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
