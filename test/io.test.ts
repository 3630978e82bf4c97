import { appendFileSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readTextBytes } from '../src/io/bytes.js';
import { BOOL, FLOAT64, floatCell, INT64, integerCell, listOf, STRING, structOf } from '../src/io/columns.js';
import { writeDurably } from '../src/io/durable.js';
import { readLines } from '../src/io/lines.js';
import { encodeParquet } from '../src/io/parquet-write.js';
import { KeySpill } from '../src/io/spill.js';
import { newFile, newPath, tableOf } from './support/index.js';
import { zstdOf } from './support/zstd.js';

async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

const encode = async (columns, batches) =>
  Buffer.concat(
    await collect(encodeParquet({ columns, metadata: {}, cell: (row, column) => row[columns[column].name] }, batches)),
  );

describe('Parquet', () => {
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
});

describe('compressed text', () => {
  const text = 'one line of text\n'.repeat(20_000);
  const read = async (bytes) => Buffer.concat(await collect(readTextBytes(newFile('a.bin', bytes)))).toString();

  it.each([
    ['zstd', zstdOf],
    ['gzip', gzipSync],
  ])('reads every %s frame, and names a cut or damage', async (_, pack) => {
    const bytes = Buffer.concat([pack(text), pack(text)]);
    expect((await read(bytes)) === text + text).toBe(true);
    for (const cut of [1, 5, 700])
      await expect(read(bytes.subarray(0, -cut))).rejects.toThrow(/a.bin is truncated or corrupt/);
    await expect(read(Buffer.from(bytes).fill(255, bytes.length / 2, bytes.length / 2 + 20))).rejects.toThrow(
      /truncated or corrupt/,
    );
  });

  it('finds the same lines wherever chunks end', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.stringMatching(/^[a-zé€]{1,5}$/), { minLength: 1 }),
        fc.constantFrom('\n', '\r\n', '\r'),
        fc.integer({ min: 1, max: 7 }),
        async (lines, ending, size) => {
          const bytes = Buffer.from(lines.join(ending));
          const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
            bytes.subarray(at * size, (at + 1) * size),
          );
          expect((await collect(readLines('f', chunks))).flat()).toEqual(lines);
        },
      ),
    ));
});

it('groups keys that have spilled to disk', async () => {
  const spill = new KeySpill();
  for (let row = 0; row < 300_000; row++) spill.add(`key ${row % 100_000}`, 1, row);
  let groups = 0;
  await spill.forEachGroup((_, rows) => {
    if (rows.join() === [0, 1e5, 2e5].map((offset) => rows[0] + offset).join()) groups++;
  });
  spill.close();
  expect(groups).toBe(100_000);
});

it('leaves the old file when a write fails half-way', async () => {
  const path = newPath('file');
  writeFileSync(path, 'old');
  async function* failing() {
    yield 'new';
    throw new Error('no more');
  }
  await expect(writeDurably(path, failing())).rejects.toThrow('no more');
  expect(readFileSync(path, 'utf8')).toBe('old');
});
