// Gives the columns of a text format their types, from all of their values.

import { InputError } from '../../errors.js';
import { type ColumnType, STRING } from '../../io/columns.js';
import { quote } from '../../text.js';
import { isKnownColumn, type PlanTable, type RawRow } from '../table.js';
import { type Typing, UNKNOWN, widenType } from './typing.js';

export const MAX_COLUMNS = 1000;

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

/** With this many more words than numbers, a column is plainly text, and its further values are not looked at. */
const PLAINLY_TEXT = 1000;

/** The type that holds a column's values so far, and whether a few odd ones have made text of numbers. */
class ColumnSurvey<Value> {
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
  const surveys: (ColumnSurvey<Value> | undefined)[] = [];
  let rows = 0;
  for await (const batch of records()) {
    rows += batch.length;
    for (const { values, line } of batch) {
      for (const [place, value] of values.entries()) {
        if (value === undefined || isKnownColumn(names[place] ?? '')) continue;
        surveys[place] ??= new ColumnSurvey(typing);
        surveys[place].add(value, line);
      }
    }
  }
  const columns = names.flatMap((name, place) => {
    const type: ColumnType = surveys[place]?.type ?? UNKNOWN;
    if (!name && type === UNKNOWN) return [];
    return { name: name || `column_${place + 1}`, type: type === UNKNOWN ? STRING : type, place };
  });
  const notes = columns.flatMap(({ name, place }) => {
    const odd = surveys[place]?.oddCell;
    return odd ? `${path}: column ${quote(name)} is kept as text, not numbers, because ${odd}.` : [];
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
  return { columns: columns.map(({ name, type }) => ({ name, type })), rows, notes, read };
}
