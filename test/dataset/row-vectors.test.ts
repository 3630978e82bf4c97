import { expect, it } from 'vitest';
import { RowReader, rowVectors } from '../../src/dataset/row-vectors.js';
import { ROW_COLUMNS } from '../../src/dataset/schema.js';
import { STRING } from '../../src/io/table/columns.js';
import { cellsOf, vectorOf } from '../../src/io/table/vector-cells.js';

/** Every declared field gets a value of its type. With `hasNulls`, each is null in some row. */
function cellOf(type, n, hasNulls) {
  if (type.kind === 'struct')
    return Object.fromEntries(type.fields.map((field, at) => [field.name, cellOf(field.type, n + at, hasNulls)]));
  if (hasNulls && n % 7 === 0) return null;
  if (type.kind === 'list') return Array.from({ length: n % 5 }, (_, at) => cellOf(type.item, n + at, hasNulls));
  if (type.kind === 'int') return type.bits === 64 ? n * 2 ** 31 : 9 - n;
  return { string: ['e2e4', 'a7a8q', 'lower', ''][n % 4], bool: n % 3 === 0, float: n / 8 }[type.kind];
}

const ROW = { kind: 'struct', fields: ROW_COLUMNS };

it.each([false, true])('writes and reads every declared field as the plain converters do (nulls: %s)', (hasNulls) => {
  const rows = Array.from({ length: 70 }, (_, n) => ({ ...cellOf(ROW, n, hasNulls), extras: [`own ${n}`] }));
  // Written one by one too, since a single null list sends its whole column the plain way.
  for (const batch of [rows, ...rows.map((row) => [row])]) {
    const written = rowVectors(batch, [{ name: 'own', type: STRING }]);
    const plain = new Map(written);
    for (const { name, type } of ROW_COLUMNS) {
      const cells = batch.map((row) => row[name]);
      expect(cellsOf(written.get(name))).toEqual(cells);
      plain.set(name, vectorOf(type, cells));
    }
    const reader = new RowReader(plain);
    expect(batch.map((_, at) => reader.row(at))).toEqual(batch);
  }
});
