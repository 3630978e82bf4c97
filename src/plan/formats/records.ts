import { InputError } from '../../errors.js';
import { type ColumnType, STRING } from '../../io/columns.js';
import { isKnownColumn, type PlanTable, type RawRow } from '../table.js';
import { type Typing, UNKNOWN, widenType } from './column-types.js';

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
