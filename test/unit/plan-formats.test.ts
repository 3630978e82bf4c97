import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { STRING } from '../../src/io/columns.js';
import { writeDurably } from '../../src/io/durable.js';
import { encodeParquet } from '../../src/io/parquet-write.js';
import { Plan } from '../../src/plan/plan.js';
import { newFile, newPath, positions, QUIET } from '../support/index.js';
import { zstdOf } from '../support/zstd.js';

async function readPath(path, first = 0) {
  const plan = await Plan.open(path, { chess960: false }, QUIET.signal);
  const rows = [];
  for await (const batch of plan.read([{ first, end: plan.rows }]))
    rows.push(...batch.map(({ line: _, ...row }) => row));
  return rows;
}

const read = (content) => readPath(newFile('plan.txt', content));
const A = 'r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1';
const B = '4k3/8/8/8/8/8/4P3/4K3 b - - 0 1';
const CLEAN = `fen,split,source_game_id,played_move,player_elo,note\n${A},train,007,e1g1,1500,café\n${B},validation,g2,,,€\n`;

describe('a table as people save it', () => {
  it.each(
    Object.entries({
      'BOM and CRLF': `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`,
      'CR only': CLEAN.replaceAll('\n', '\r'),
      'UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
      'big-endian UTF-16 without a BOM': Buffer.from(CLEAN, 'utf16le').swap16(),
      'Windows-1252': Buffer.from(CLEAN.replace('€', '\x80'), 'latin1'),
      semicolons: `sep=;\n${CLEAN.replaceAll(',', ';')}`,
      tabs: CLEAN.replaceAll(',', '\t'),
      'a title and empty rows': `My FEN list,,\n\n${CLEAN.replaceAll('\n', '\n,,,\n')}`,
      'other spellings': CLEAN.replace('fen', ' FEN ')
        .replace('source_game_id', 'Source Game ID')
        .replace('train', 'Train')
        .replace('validation', 'val')
        .replace('e1g1', 'O-O')
        .replace('1500', '1500.0')
        .replace(',,,', ',NA,NaN,'),
      quotes: CLEAN.replace(/[^,\n]+/g, '"$&"'),
      'four-field FENs': CLEAN.replaceAll(' 0 1', ''),
      gzip: gzipSync(CLEAN),
      zstd: zstdOf(CLEAN),
      'JSON Lines': `{"FEN":"${A}","split":"train","source_game_id":"007","played_move":"0-0","player_elo":1500,"note":"café"}\n\n{"fen":"${B}","split":"valid","source_game_id":"g2","player_elo":NaN,"note":"€"}`,
    }),
  )('reads %s', async (_, content) => {
    expect(await read(content)).toMatchObject([
      { index: 0, fen: A, givenSplit: 'train', game: '007', extras: ['e1g1', 1500, 'café'] },
      { index: 1, fen: B, givenSplit: 'validation', game: 'g2', extras: [null, null, '€'] },
    ]);
  });

  it('gives back any text from CSV and JSON Lines', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.stringMatching(/^x[a-z",;\t\n é\\]{0,12}x$/), { minLength: 1 }),
        fc.constantFrom(',', ';', '\t'),
        async (notes, gap) => {
          const csv = [`fen${gap}note`, ...notes.map((note) => `${A}${gap}"${note.replaceAll('"', '""')}"`)];
          for (const lines of [csv, notes.map((note) => JSON.stringify({ fen: A, note }))]) {
            expect((await read(lines)).map((row) => row.extras[0])).toEqual(notes);
          }
        },
      ),
    ));

  it('types columns without losing digits', async () => {
    const [row] = await read([`fen;n;x;code;ok`, `${A};9007199254740993;0,5;012;TRUE`]);
    expect(row.extras).toEqual(['9007199254740993', '0.5', '012', true]);
    expect((await read([`{"fen":"${A}","source_game_id":12345678901234567891}`]))[0].game).toBe('12345678901234567891');
  });
});

it('reads EPD, and never takes an operation for a clock', async () => {
  const epd = B.slice(0, -4);
  const rows = await read([
    '# suite',
    `${epd} bm #3;`,
    `${epd} id "x; hmvc 9;"; hmvc 4; fmvn 31;`,
    `${epd} 7 8 ;D1 5`,
    `epd ${epd}`,
    'perft 1 5',
    `${B} moves e8e7`,
    `${epd} -1 2`,
  ]);
  expect(rows.map((row) => row.fen?.slice(epd.length + 1))).toEqual([
    '0 1',
    '4 31',
    '7 8',
    '0 1',
    undefined,
    undefined,
  ]);
});

it("labels a puzzle's position after the first move, with or without a header", async () => {
  const row = `abcde,${A},e1g1 e8c8,1500,80,90,100,short,https://lichess.org/AbCd1234/black#3,`;
  for (const lines of [
    [row],
    ['PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes,GameUrl,OpeningTags', row],
  ]) {
    expect(await read(lines)).toMatchObject([{ fen: 'r3k2r/8/8/8/8/8/8/R4RK1 b kq - 1 1', game: 'AbCd1234' }]);
  }
});

it('reads a folder of shards in order, with splits from folder names, from any row on', async () => {
  const [folder, fens] = [newPath(), positions(30)];
  for (const [part, name] of ['split=test/part-2', 'split=test/part-10', 'split=train/part-1'].entries()) {
    mkdirSync(join(folder, name, '..'), { recursive: true });
    const layout = { columns: [{ name: 'FEN', type: STRING }], metadata: {}, cell: (fen) => fen, rowGroupRows: 4 };
    await writeDurably(join(folder, `${name}.parquet`), encodeParquet(layout, [fens.slice(10 * part, 10 * part + 10)]));
  }
  expect((await readPath(folder, 15)).map((row) => [row.fen, row.givenSplit])).toEqual(
    fens.slice(15).map((fen, at) => [fen, at < 5 ? 'test' : 'train']),
  );
});

it.each([
  ['[Event "x"]\n\n1. e4 e5 *\n', /gen-policy plan .* --output/],
  [`position,split\n${A},train\n`, /no column named "fen"/],
  [`fen,note\n${A},"open\n${B},x\n`, /line 2: a quote opens/],
  [`fen,FEN\n${A},${B}\n`, /two columns/],
  [`${A}\n${'x'.repeat(3 << 20)}`, /line 2: .*limit of 1 MiB/],
  ['PK\x03\x04....', /spreadsheet/],
  ['', /no positions/],
])('names the cause when it cannot read a file (%#)', (content, cause) => expect(read(content)).rejects.toThrow(cause));
