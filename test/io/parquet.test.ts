import { execFileSync } from 'node:child_process';
import { appendFileSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { compiledUrl } from '../../src/io/package.js';
import { BOOL, FLOAT64, floatCell, INT64, integerCell, listOf, STRING, structOf } from '../../src/io/table/columns.js';
import { encodeParquet, encodeVectors, vectorBatch } from '../../src/io/table/parquet-write.js';
import { vectorOf } from '../../src/io/table/vector-cells.js';
import { collect, newFile, tableOf } from '../support/index.js';

const encode = async (columns, batches) =>
  Buffer.concat(
    await collect(encodeParquet({ columns, metadata: {}, cell: (row, column) => row[columns[column].name] }, batches)),
  );

const columns = structOf({
  id: INT64,
  x: FLOAT64,
  nested: listOf(structOf({ text: STRING, flag: BOOL })),
  at: { kind: 'timestamp', bits: 64, unit: 3, zone: 'UTC' },
}).fields;
const int64 = fc.option(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(integerCell));
const item = fc.record(
  { text: fc.option(fc.string({ unit: 'grapheme' })), flag: fc.option(fc.boolean()) },
  { noNullPrototype: true },
);
const row = fc.record({
  id: int64,
  x: fc.option(fc.double().map(floatCell)),
  nested: fc.option(fc.array(fc.option(item))),
  at: int64,
});

it('gives back every value', () =>
  fc.assert(
    fc.asyncProperty(fc.array(row, { minLength: 1 }), async (rows) => {
      expect(await tableOf(newFile('t.parquet', await encode(columns, [rows])))).toEqual(rows);
    }),
    { numRuns: 30 },
  ));

it('gives the same bytes however rows are batched', async () => {
  const rows = fc.sample(row, 5000);
  expect(
    (
      await encode(
        columns,
        rows.map((one) => [one]),
      )
    ).equals(await encode(columns, [rows])),
  ).toBe(true);
});

it('gives the same bytes from vectors as from rows, wherever batches and row groups are cut', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(row, { minLength: 1 }), { minLength: 1 }),
      fc.integer({ min: 1, max: 20 }),
      async (batches, rowGroupRows) => {
        const layout = { columns, metadata: {}, rowGroupRows, cell: (one, column) => one[columns[column].name] };
        const vectors = batches.map((rows) =>
          vectorBatch(
            columns.map(({ name, type }) =>
              vectorOf(
                type,
                rows.map((one) => one[name]),
              ),
            ),
          ),
        );
        const fromRows = Buffer.concat(await collect(encodeParquet(layout, batches)));
        expect(Buffer.concat(await collect(encodeVectors(layout, vectors))).equals(fromRows)).toBe(true);
      },
    ),
    { numRuns: 20 },
  ));

it('reads a file over 4 GiB', async () => {
  const rows = fc.sample(row, 3);
  const bytes = await encode(columns, [rows]);
  const path = newFile('sparse.parquet', bytes);
  truncateSync(path, 2 ** 32 + 1000);
  appendFileSync(path, bytes.subarray(-8 - bytes.readUInt32LE(bytes.length - 8)));
  expect(await tableOf(path)).toEqual(rows);
});

it('names a damaged file', async () => {
  const bytes = await encode(columns, [fc.sample(row, 500)]);
  await expect(tableOf(newFile('cut.parquet', bytes.subarray(0, 900)))).rejects.toThrow(/cut.parquet is damaged/);
  await expect(tableOf(newFile('hole.parquet', bytes.fill(7, 4, 3000)))).rejects.toThrow(/hole.parquet is damaged/);
});

/** A broken header of the first page makes parquet-wasm panic, where other damage makes it return an error. */
async function panickingFile() {
  return newFile('panics.parquet', (await encode(columns, [fc.sample(row, 500)])).fill(255, 4, 5));
}

it('blames a panic on its own file, and not on those read beside it', async () => {
  const rows = fc.sample(row, 3000);
  const [sound, damaged] = [newFile('sound.parquet', await encode(columns, [rows])), await panickingFile()];
  const [before, panicked, after] = await Promise.allSettled([sound, damaged, sound].map(tableOf));
  expect(panicked.reason.message).toMatch(/panics.parquet is damaged.*its data cannot be decoded/);
  expect([before.value, after.value]).toEqual([rows, rows]);
});

it("leaves another WebAssembly module's errors to the program, and still catches its own afterwards", async () => {
  const script = `import { readParquet } from ${JSON.stringify(compiledUrl('io/table/parquet-read.js'))};
    const caught = [];
    process.on('uncaughtException', (error) => caught.push(error.message));
    const timer = setInterval(() => { throw new WebAssembly.RuntimeError('not Parquet'); });
    for (const path of process.argv.slice(1)) {
      try { for await (const _ of readParquet(path)); console.log('read'); } catch (error) { console.log(error.name); }
    }
    clearInterval(timer);
    console.log([...new Set(caught)].join());`;
  const paths = [newFile('sound.parquet', await encode(columns, [fc.sample(row, 3000)])), await panickingFile()];
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', script, ...paths], { encoding: 'utf8' });
  expect(output).toBe('read\nInputError\nnot Parquet\n');
});
