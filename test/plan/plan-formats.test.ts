import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { writeDurably } from '../../src/io/durable.js';
import { STRING } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { Plan } from '../../src/plan/plan.js';
import { zipOf } from '../support/archives.js';
import { collect, newFile, newPath, positions, QUIET } from '../support/index.js';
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
      'big-endian UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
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
      zip: zipOf({ '__MACOSX/._plan.csv': 'x', 'plan.csv': CLEAN }),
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
  expect(rows.map((row) => row.fen?.slice(epd.length + 1))).toEqual(['0 1', '4 31', '7 8', '0 1', undefined, '0 1']);
});

const open = (content, reading = {}) =>
  Plan.open(newFile('plan.txt', content), { chess960: false, ...reading }, QUIET.signal);

describe('a list as engine authors save it', () => {
  const epd = B.slice(0, -4);
  const clocksOf = async (lines) => (await read(lines)).map((row) => row.fen?.slice(epd.length + 1));

  it.each([
    [' 3 9; v=31', '3 9'],
    [' 3 9; draw', '3 9'],
    [' 3 9 28 [0.5]', '3 9'],
    [' 3 9 1-0', '3 9'],
    [' 3 9 | -20 | 0.0', '3 9'],
    [' 3 9,0.5', '3 9'],
    [' 3 9\t+56', '3 9'],
    [' 3 9\0', '3 9'],
    [' "1/2-1/2";', '0 1'],
    [' 12', '12 1'],
    [' 350 [1.0]', '0 1'],
    [' 350 1', '0 1'],
    [' 0.5', '0 1'],
    [' 200 180', '200 180'],
    [' 3 9,train,g1', undefined],
    [' 3 9;test', undefined],
    [` 3 9 ${A}`, undefined],
  ])('reads %j after the four fields', async (tail, clocks) => expect(await clocksOf([epd + tail])).toEqual([clocks]));

  it('takes no number for a clock after a double step, or in a column of scores, and says so', async () => {
    expect((await read(['4k3/8/8/8/3pP3/8/8/4K3 b - e3 28']))[0].fen).toMatch(/e3 0 1$/);
    const scores = Array.from({ length: 30 }, (_, row) => `${epd} ${6 * row}`);
    expect(new Set(await clocksOf(scores))).toEqual(new Set(['0 1']));
    expect((await open(scores)).warnings.join()).toMatch(/no clock on 4 lines \(line 27: "156"\)/);
  });

  it("reads Stockfish's .plain, and keeps a game's positions together", async () => {
    const entry = (fen, move, ply, result) => `fen ${fen}\nmove ${move}\nscore -20\nply ${ply}\nresult ${result}\ne`;
    const rows = await read([entry(A, 'e1g1', 4, 1), entry(B, 'e8e7', 7, -1), entry(A, 'a1a2', 2, 0), `fen ${B}`]);
    expect(rows.map((row) => row.extras ?? row.reason)).toEqual([
      ['e1g1', -20, 4, '1-0'],
      ['e8e7', -20, 7, '1-0'],
      ['a1a2', -20, 2, '1/2-1/2'],
      'the entry does not end with a line "e"',
    ]);
    expect([rows[1].game === rows[0].game, rows[2].game === rows[0].game]).toEqual([true, false]);
  });
});

it('reads signed and infinite numbers, and names the cell that makes a column text', async () => {
  const plan = await open(['fen,a,b,c', `${A},+56,-Infinity,5`, `${B},-10,+.5,#+3`]);
  expect(plan.extraColumns.map(({ type }) => type.kind)).toEqual(['int', 'float', 'string']);
  expect(plan.notes.join()).toMatch(/column "c" is kept as text.* line 3 has "#\+3"/);
  expect((await readPath(plan.path)).map((row) => row.extras)).toEqual([
    [56, '-Infinity', '5'],
    [-10, '0.5', '#+3'],
  ]);
  const json = ['Infinity', '-Infinity', 'NaN', '0.5'].map((score) => `{"fen":"${A}","score":${score}}`);
  expect((await read(json)).map((row) => row.extras[0])).toEqual(['Infinity', '-Infinity', null, 0.5]);
});

it('reads a table with a game in a cell, in any column and of any length', async () => {
  const pgn = `[Event "a, b"]\n[CurrentPosition "${A}"]\n\n${'1. e4 e5\n'.repeat(2000)}*`;
  const cell = `"${pgn.replaceAll('"', '""')}"`;
  for (const lines of [
    ['pgn,fen', `${cell},${A}`, `1. d4,${B}`, 'x,y'],
    ['fen,pgn', `${A},${cell}`, `${B},1. d4`, 'y,x'],
  ]) {
    const plan = await open(lines);
    expect((await collect(plan.read([{ first: 0, end: 3 }]))).flat()).toMatchObject([
      { fen: A, extras: [pgn], line: 2 },
      { fen: B, extras: ['1. d4'], line: 2006 },
      { input: 'y', line: 2007 },
    ]);
  }
});

it("gives the Hub's puzzles their game, and warns of puzzles that have none", async () => {
  const puzzle = (more) => JSON.stringify({ PuzzleId: 'abcde', FEN: A, Moves: 'e1g1 e8c8', ...more });
  const rows = await read([puzzle({ GameId: 'AbCd1234/black#48' }), puzzle({ GameId: 'AbCd1234#3' })]);
  expect(rows.map((row) => row.game)).toEqual(['AbCd1234', 'AbCd1234']);
  expect((await open([puzzle({})])).warnings.join()).toMatch(/no GameUrl or GameId/);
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
  [`fen,note\n${A},"open\n${B},x\n${B},closed"\n`, /line 2: a quote opens/],
  ['id\tmoves\n1\te4 e5\n', /holds games.*\n.*gen-policy plan/],
  ['id\tgame\n1\t1. e4 e5\n', /no column named "fen".*"id\\tgame"/],
  ['game,id\n"[Event ""x""]\n\n1. e4 *",1\n', /no column named "fen"/],
  ['{"games":[{"pgn":"1. e4"}]}', /holds games, not positions/],
  [zipOf({ '[Content_Types].xml': '', 'xl/workbook.xml': '' }), /spreadsheet.*CSV/],
  [zipOf({ 'a.epd': A, 'b.epd': B }), /2 files, but a plan is one/],
  [Buffer.from([1, 0, 0, 0, 2, 0, 0, 0, 65]), /not a text file/],
  ['', /no positions/],
])('names the cause when it cannot read a file (%#)', (content, cause) => expect(read(content)).rejects.toThrow(cause));
