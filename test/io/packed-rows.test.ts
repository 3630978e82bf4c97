import fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  BOOL,
  FLOAT64,
  floatCell,
  INT16,
  INT64,
  integerCell,
  listOf,
  STRING,
  structOf,
} from '../../src/io/table/columns.js';
import { packRows, unpackRows } from '../../src/io/table/packed-rows.js';
import { cellsOf, vectorOf } from '../../src/io/table/vector-cells.js';

const base64 = (size) => fc.uint8Array(size).map((bytes) => Buffer.from(bytes).toString('base64'));
const text = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  fc.integer({ min: 253, max: 257 }).map((length) => 'x'.repeat(length)),
);
const item = fc.record({ text: fc.option(text), flag: fc.option(fc.boolean()) }, { noNullPrototype: true });
const COLUMNS = [
  [INT64, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(integerCell)],
  [FLOAT64, fc.double().map(floatCell)],
  [BOOL, fc.boolean()],
  [{ kind: 'null' }, fc.constant(null)],
  [{ kind: 'binary' }, base64({})],
  [{ kind: 'decimal', bits: 128, precision: 20, scale: 2 }, base64({ minLength: 16, maxLength: 16 })],
  [{ kind: 'list', item: INT16, size: 2 }, fc.tuple(fc.nat(999), fc.option(fc.nat(9)))],
  [listOf(structOf({ text: STRING, flag: BOOL })), fc.array(fc.option(item))],
];
const types = COLUMNS.map(([type]) => type);
const row = fc.tuple(...COLUMNS.map(([, cells]) => fc.option(cells)));

it('gives back any rows of any type, in any order', () =>
  fc.assert(
    fc.property(
      fc.array(row, { minLength: 1, maxLength: 30 }),
      fc.array(fc.nat(), { maxLength: 80 }),
      (rows, draws) => {
        const vectors = types.map((type, column) =>
          vectorOf(
            type,
            rows.map((cells) => cells[column]),
          ),
        );
        const { bytes, starts } = packRows(vectors, rows.length);
        const order = draws.map((draw) => draw % rows.length);
        const unpacked = unpackRows(
          types,
          Buffer.from(bytes),
          order.map((at) => starts[at]),
        );
        expect(unpacked.map(cellsOf)).toEqual(types.map((_, column) => order.map((at) => rows[at][column])));
      },
    ),
  ));
