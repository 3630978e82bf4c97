import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { withoutClocks } from '../../src/chess/position.js';
import { writeDurably } from '../../src/io/durable.js';
import { INT16, STRING, structOf } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import {
  ENGINES,
  FAKE,
  label,
  newFile,
  newPath,
  pgnOf,
  positions,
  randomGame,
  rowsOf,
  run,
  runJson,
  tableOf,
} from '../support/index.js';
import { zstdOf } from '../support/zstd.js';

const games = Array.from({ length: 300 }, (_, seed) => randomGame(seed, 200));
const tagsOf = (n) => ({
  Site: `s${n}`,
  WhiteElo: 1000 + 200 * (n % 3),
  BlackElo: 1001 + 200 * (n % 3),
  Result: '1-0',
});
// Padded, so that the file spans several batches.
const text = games
  .map(({ sans }, n) => pgnOf(sans, tagsOf(n), (ply) => ` { ${'.'.repeat(30)} [%clk 0:00:${Math.max(0, 59 - ply)}] }`))
  .join('');
const source = newFile('games.pgn', text);
const countBy = (rows, key) =>
  Object.fromEntries(
    [...new Set(rows.map(key))].map((value) => [value, rows.filter((row) => key(row) === value).length]),
  );

async function plan(args, options) {
  const path = newPath('plan.parquet');
  const summary = await runJson(['plan', ...args, '--output', path], options);
  return { path, summary, rows: existsSync(path) ? await tableOf(path) : undefined };
}

it('samples true rows from the whole input, the same for any workers or compression', async () => {
  const flags = ['--rows', 150, '--history'];
  const { path, rows, summary } = await plan([source, ...flags, '--workers', 1]);
  expect(summary).toMatchObject({ games_read: 300, games_kept: 300, rows: 150, games_rejected: {} });
  for (const row of rows) {
    const n = Number(row.site.slice(1));
    const [ply, { fens, ucis }] = [row.source_ply, games[n]];
    expect(row).toMatchObject({
      fen: fens[ply],
      played_move: ucis[ply],
      history: ucis.slice(0, ply),
      player_elo: tagsOf(n).WhiteElo + (ply % 2),
      result: '1-0',
    });
  }
  expect(Math.max(...Object.values(countBy(rows, (row) => row.site)))).toBe(3);
  expect(Number(rows.at(-1).site.slice(1))).toBeGreaterThan(250);
  expect(await tableOf((await plan([newFile('g.pgn.zst', zstdOf(text)), ...flags, '--workers', 3])).path)).toEqual(
    rows,
  );
  expect(await tableOf((await plan(['-', ...flags], { input: gzipSync(text) })).path)).toEqual(rows);
  const labelled = await rowsOf(await label(path, FAKE));
  expect(labelled.map((row) => row.split)).toEqual(rows.map((row) => row.split));
});

it("keeps each game's split under another seed", async () => {
  const [first, second] = await Promise.all([1, 2].map((seed) => plan([source, '--seed', seed, '--splits', '1,1,1'])));
  expect(second.rows).not.toEqual(first.rows);
  const splits = ({ rows }) => Object.fromEntries(rows.map((row) => [row.source_game_id, row.split]));
  expect(splits(second)).toEqual(splits(first));
});

it('fills quotas by phase and band within the limit per game, or says that it cannot', async () => {
  const { rows } = await plan([source, '--rows', 300, '--phases', '20,60,20', '--rating-bands']);
  expect(countBy(rows, (row) => row.phase)).toEqual({ opening: 60, middlegame: 180, endgame: 60 });
  expect(countBy(rows, (row) => Math.floor(row.player_elo / 200))).toEqual({ 5: 100, 6: 100, 7: 100 });
  expect(Math.max(...Object.values(countBy(rows, (row) => row.site)))).toBeLessThanOrEqual(3);
  const { stderr } = await run(['plan', source, '--rows', 50, '--max-games', 10, '--output', newPath('p.parquet')]);
  expect(stderr).toMatch(/cannot fill[\s\S]*only 30 of 50/);
});

it('filters positions by ply and clock', async () => {
  const { rows } = await plan([source, '--max-games', 2, '--per-game', 'all', '--min-ply', 10, '--min-clock', 49]);
  expect(rows.map((row) => row.source_ply)).toEqual([10, 11, 12, 10, 11, 12]);
});

it('keeps no position twice, counts a repeated game once, and goes on after a bad one', async () => {
  const file = newFile(
    't.pgn',
    ['d4 d5 Nf3 e6', 'Nf3 d5 d4 c6', 'd4 d5 Nf3! e6', 'e4 Ke7'].map((moves) => pgnOf(moves.split(' '))),
  );
  for (const flags of [[], ['--rows', 99]]) {
    const { rows, summary } = await plan([file, '--per-game', 9, ...flags]);
    expect(summary).toMatchObject({
      games_read: 4,
      games_kept: 2,
      games_rejected: { duplicate: 1, illegal_move: 1 },
    });
    expect([rows.length, new Set(rows.map((row) => withoutClocks(row.fen))).size]).toEqual([6, 6]);
  }
});

it('mixes Lichess Parquet, a position list and self-play by shares', async () => {
  const table = newPath('games.parquet');
  const { fields: columns } = structOf({ movetext: STRING, WhiteElo: INT16, BlackElo: INT16 });
  await writeDurably(
    table,
    encodeParquet({ columns, metadata: {}, cell: ({ sans }, column) => (column ? 1500 : sans.join(' ')) }, [
      games.slice(0, 20),
    ]),
  );
  const list = newFile('suite.epd', positions(40));
  const args = [
    list,
    '--source',
    `human=${table}`,
    '--self-play',
    2,
    '--stockfish',
    ENGINES[0],
    '--rows',
    20,
    '--shares',
    'human=5,positions=3,self-play=2',
  ];
  const [first, second] = [await plan(args), await plan([...args, '--workers', 1])];
  expect(first.summary.sources).toEqual({ human: 10, positions: 6, 'self-play': 4 });
  expect(first.rows.find((row) => row.source_category === 'human').player_elo).toBe(1500);
  expect(second.rows).toEqual(first.rows);
});

it('gives self-play rows their history under a split by player', async () => {
  const named = newFile('named.pgn', pgnOf(games[0].sans, { White: 'Ann', Black: 'Bo' }));
  const { rows } = await plan([
    named,
    '--self-play',
    1,
    '--stockfish',
    ENGINES[0],
    '--split-by',
    'player',
    '--history',
  ]);
  const played = rows.filter((row) => row.source_category === 'self-play');
  expect(played).toHaveLength(3);
  for (const row of played) {
    expect(row).toMatchObject({ player: null, opponent: null, start_fen: games[0].fens[0] });
    expect(row.history).toHaveLength(row.source_ply);
  }
});

it('writes nothing from a truncated archive, or over a file of the user', async () => {
  const cut = await plan([newFile('cut.pgn.zst', zstdOf(text).subarray(0, -9))], { code: 2 });
  expect(cut).toMatchObject({
    rows: undefined,
    summary: { error: expect.stringContaining('cut.pgn.zst is truncated') },
  });
  await run(['plan', source, '--output', newFile('mine.parquet', 'mine')], { code: 2 });
});

it('keeps a different plan that it replaces, which still serves its run', async () => {
  const output = newPath('plan.parquet');
  const warnings = async (rows) => (await run(['plan', source, '--rows', rows, '--output', output, '--quiet'])).stderr;
  expect([await warnings(5), await warnings(5)]).toEqual(['', '']);
  const folder = await label(output, FAKE);
  const [, kept] = /held a different plan.*kept as (.*), for/.exec(await warnings(6));
  expect(await runJson(['--input-plan', kept, '--output', folder, ...FAKE])).toMatchObject({ already_complete: true });
  expect(await runJson(['plan', dirname(output), '--output', newPath('all.parquet')])).toMatchObject({
    positions_read: 6,
  });
});

it('names a game that two sources put into two splits, and writes no plan', async () => {
  const [first, second] = ['test', 'train'].map((split, n) =>
    newFile('list.csv', ['fen,split,source_game_id', `${games[0].fens[n]},${split},g1`]),
  );
  const { summary, rows } = await plan([first, second], { code: 2 });
  expect(rows).toBeUndefined();
  expect(summary.error).toContain(`"g1": test in ${first}, and train in ${second}`);
});

it('gives a game the split that a list gives it', async () => {
  const [{ fen, source_game_id }] = (await plan([source, '--max-games', 1])).rows;
  const list = newFile('list.csv', ['fen,split,source_game_id', `${fen},test,${source_game_id}`]);
  const { rows } = await plan([source, list, '--max-games', 1, '--seed', 1, '--splits', '1,0,0']);
  expect(rows.map(({ split }) => split)).toEqual(['test', 'test', 'test', 'test']);
});
