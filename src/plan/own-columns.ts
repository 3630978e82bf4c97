// The columns that position lists bring to a plan, after those that every plan has. `select` joins datasets' alike.

import type { Log } from '../context.js';
import { must } from '../errors.js';
import { type Cell, type Column, type ColumnType, FLOAT64, INT64, STRING, typeName } from '../io/table/columns.js';
import { quote } from '../text.js';

/** The type that holds the values of both, if there is one. */
function commonType(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (JSON.stringify(a) === JSON.stringify(b) || b.kind === 'null') return a;
  if (a.kind === 'null') return b;
  // Half floats are held as their bits, and an unsigned 64-bit number may not fit.
  const isPlain = (type: ColumnType): boolean =>
    /^(string|bool|u?int(8|16|32)|int64|float(32|64))$/.test(typeName(type));
  if (!isPlain(a) || !isPlain(b)) return undefined;
  if (a.kind === 'int' && b.kind === 'int') return INT64;
  return [a, b].every(({ kind }) => kind === 'int' || kind === 'float') ? FLOAT64 : STRING;
}

export interface ColumnSource {
  path: string;
  extraColumns: readonly Column[];
}

export class OwnColumns {
  /** All of the plan's. */
  readonly columns: Column[];

  constructor(private readonly standard: readonly Column[]) {
    this.columns = [...standard];
  }

  /** Takes in a list's own columns, and returns what turns its extra cells into the rest of a plan's row. */
  add(list: ColumnSource, isOwn: (name: string) => boolean, log: Log): (extras: Cell[]) => Cell[] {
    const sources: (number | undefined)[] = [];
    for (const [source, column] of list.extraColumns.entries()) {
      if (!isOwn(column.name)) continue;
      const place = this.placeFor(column, list);
      const { name, type } = must(this.columns[place]);
      const what = `Column ${quote(column.name)} of ${list.path}`;
      if (name !== column.name)
        log.note(`${what} is ${typeName(column.type)}, unlike another of that name, and becomes ${quote(name)}.`);
      else if (type !== column.type && typeName(type) !== typeName(column.type))
        log.note(`${what} becomes ${typeName(type)}, to suit another of that name.`);
      sources[place - this.standard.length] = source;
    }
    const filled = Array.from(sources, (source) => source ?? -1);
    return (extras) => filled.map((source) => extras[source] ?? null);
  }

  /** A row may be from before a column was added, or before it became text. */
  cellOf(row: Cell[], column: number): Cell {
    const cell = row[column] ?? null;
    return cell !== null && typeof cell !== 'string' && this.columns[column]?.type.kind === 'string'
      ? String(cell)
      : cell;
  }

  private placeFor({ name: given, type }: Column, list: ColumnSource): number {
    for (let name = given; ; name = `own_${name}`) {
      if (name !== given && list.extraColumns.some((column) => column.name === name)) continue;
      const place = this.columns.findIndex((column) => column.name === name);
      if (place < 0) return this.columns.push({ name, type }) - 1;
      const common = place >= this.standard.length && commonType(must(this.columns[place]).type, type);
      if (!common) continue;
      this.columns[place] = { name, type: common };
      return place;
    }
  }
}
