import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readLines, readTextBytes } from '../../src/io/text/text-file.js';
import { listZip } from '../../src/io/text/zip.js';
import { BZIP2, BZIP2_TEXT, zipOf } from '../support/archives.js';
import { collect, newFile } from '../support/index.js';
import { zstdOf } from '../support/zstd.js';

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

it('reads every bzip2 stream, and names any cut or damage', async () => {
  expect((await read(Buffer.concat([BZIP2, BZIP2]))) === BZIP2_TEXT + BZIP2_TEXT).toBe(true);
  const cuts = [4, 10, BZIP2.length >> 1, -10, -1].map((end) => BZIP2.subarray(0, end));
  for (const bytes of [...cuts, Buffer.concat([BZIP2, BZIP2.subarray(0, 4)]), Buffer.from(BZIP2).fill(0, 60, 62)])
    await expect(read(bytes)).rejects.toThrow(/a.bin is truncated or corrupt \(invalid bzip2 data\)/);
});

it('reads the files of a zip archive in order, and names one that is damaged or locked', async () => {
  async function unzip(bytes) {
    const texts = [];
    for (const member of await listZip(newFile('a.zip', bytes)))
      texts.push(Buffer.concat(await collect(readTextBytes(member.name, { member }))).toString());
    return texts;
  }
  expect(await unzip(zipOf({ 'w10.pgn': 'ten', 'dir/': '', 'w2.pgn.gz': gzipSync('two') }))).toEqual(['two', 'ten']);
  for (const method of [0, 8]) {
    const bytes = zipOf({ 'a.pgn': text }, { method });
    await expect(unzip(Buffer.from(bytes).fill(65, 200, 204))).rejects.toThrow(/a.pgn is truncated or corrupt/);
    for (const end of [0, 100, -5]) await expect(unzip(bytes.subarray(0, end))).rejects.toThrow(/a.zip is truncated/);
  }
  await expect(unzip(zipOf({ 'a.pgn': text }, { flags: 1 }))).rejects.toThrow(/a.pgn is encrypted/);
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

it('decodes each line by itself, as files of two encodings that were joined need', async () => {
  const ascii = 'plain\n'.repeat(100_000);
  const bytes = Buffer.concat([Buffer.from(`${ascii}\ufeffcafé €\n`), Buffer.from('caf\xe9 \x80\x81\n', 'latin1')]);
  const path = newFile('joined.txt', bytes);
  expect((await collect(readLines(path, readTextBytes(path)))).flat().slice(-2)).toEqual(['café €', 'café €\x81']);
});

it.each(['Núñez', 'Conceição', 'Süß', 'Þórhallsson'])(
  'reads %s in Windows-1252, however late it comes',
  async (name) => {
    const path = newFile('names.csv', Buffer.from(`${'plain\r\n'.repeat(300_000)}${name}\r\n`, 'latin1'));
    expect((await collect(readLines(path, readTextBytes(path)))).flat().at(-1)).toBe(name);
  },
);

it('asks for UTF-8 in place of UTF-16 without a byte order mark', () =>
  expect(read(Buffer.from(text, 'utf16le'))).rejects.toThrow(/is not a text file. Give Parquet or UTF-8 text/));
