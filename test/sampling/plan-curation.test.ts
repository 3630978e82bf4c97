// `plan` over a project's life: excluding, growing, repeats, players, and the record of it all.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { withoutClocks } from '../../src/chess/position.js';
import { writeDurably } from '../../src/io/durable.js';
import { inspectParquet } from '../../src/io/table/parquet-read.js';
import { encodePlan, recordOf } from '../../src/plan/file.js';
import { cardOf, regenerate } from '../support/card.js';
import { flipped } from '../support/flip.js';
import {
  copyOf,
  FAKE,
  fixture,
  hashOf,
  label,
  manifestOf,
  newFile,
  newPath,
  pgnOf,
  QUICK,
  randomGame,
  run,
  shardHashes,
  tableOf,
} from '../support/index.js';

const played = Array.from({ length: 60 }, (_, seed) => randomGame(seed, 40));
const PLAYERS = 12;
const tagsOf = (n) => ({
  White: `Player ${n % PLAYERS}`,
  Black: `Player ${(n + 1 + Math.floor(n / PLAYERS)) % PLAYERS}`,
});
const games = newFile('games.pgn', played.map(({ sans }, n) => pgnOf(sans, tagsOf(n))).join(''));
const ALL = ['--per-game', 'all'];

async function plan(args, options) {
  const path = newPath('plan.parquet');
  const { stdout, stderr } = await run(['plan', ...args, '--output', path, '--json'], options);
  return { path, stderr, json: JSON.parse(stdout), rows: options?.code ? [] : await tableOf(path) };
}
const positionsOf = ({ rows }) => rows.map(({ fen }) => withoutClocks(fen));
const splitsBy = (rows, key) => {
  const splits = new Map();
  for (const row of rows) splits.set(row[key], new Set(splits.get(row[key])).add(row.split));
  return new Set(Array.from(splits.values(), ({ size }) => size));
};
const everything = await plan([games, ...ALL]);

const { fens, ucis, sans } = played[3];
const puzzles = newFile('puzzles.csv', [
  'PuzzleId,FEN,Moves,GameUrl',
  `abcde,${fens[10]},${ucis.slice(10, 14).join(' ')},https://lichess.org/AbCd1234`,
]);

it.each([
  [
    'a suite, clocks and colours aside',
    () => newFile('s.epd', [`${withoutClocks(fens[8])} id "a";`, flipped(fens[9])]),
    fens.slice(8, 10),
  ],
  ['a puzzle and its solution', () => puzzles, fens.slice(10, 15)],
  ['a dataset of puzzles', () => label(puzzles, FAKE), fens.slice(11, 15)],
  ['a game, to its last position', () => newFile('g.pgn.gz', gzipSync(pgnOf(sans.slice(0, 20)))), fens.slice(0, 21)],
  ['a suite in PGN', () => newFile('s.pgn', pgnOf([], { FEN: fens[30] })), [fens[30]]],
])('excludes %s', async (_, make, dropped) => {
  const gone = new Set(dropped.flatMap((fen) => [fen, flipped(fen)]).map(withoutClocks));
  expect(positionsOf(await plan([games, ...ALL, '--exclude', await make()]))).toEqual(
    positionsOf(everything).filter((position) => !gone.has(position)),
  );
});

it('fills --rows from what is not excluded, and never takes an unreadable suite for a clean one', async () => {
  const held = await plan([games, '--rows', 50]);
  const rest = await plan([games, '--rows', 50, '--exclude', held.path]);
  expect(new Set([...positionsOf(held), ...positionsOf(rest)]).size).toBe(100);
  expect((await plan([games, '--exclude', newFile('s.fen', [fens[1], '8/8/8/8/8/8/8/8 w - -'])])).stderr).toMatch(
    /1 row of .* cannot be compared in full. The first is at line 2: there is no white king/,
  );
  expect((await plan([games, '--exclude', newFile('g.pgn', '1. e4 e5 2. Ke3 *')])).stderr).toMatch(
    /cannot be compared in full.*Ke3/,
  );
  await plan([games, '--exclude', newFile('s.fen', ['8/8/8/8/8/8/8/8 w - -'])], { code: 2 });
});

it.each([
  ['the same flags', ['--phases', '1,2,0'], ['--phases', '1,2,0']],
  ['another seed and its own shares', ['--splits', '1,1,1'], ['--seed', 5]],
])('grows a plan under %s, keeping its rows and its splits', async (_, before, after) => {
  const old = await plan([games, '--rows', 60, ...before]);
  for (const kept of [old.path, await label(old.path, FAKE)]) {
    const grown = await plan([games, '--rows', 120, '--keep', kept, ...after]);
    expect(grown.rows.slice(0, 60)).toEqual(old.rows);
    expect([grown.json.kept_rows, new Set(positionsOf(grown)).size]).toEqual([60, 120]);
    expect(splitsBy(grown.rows, 'source_game_id')).toEqual(new Set([1]));
    const ids = grown.rows.map((row) => row.source_game_id);
    expect(Math.max(...ids.map((id) => ids.filter((other) => other === id).length))).toBe(3);
    if (after[0] === '--phases') expect(grown.json.phases).toEqual({ opening: 40, middlegame: 80 });
    else expect(grown.json.holdout.splits).toEqual([1, 1, 1]);
  }
  expect((await plan([games, '--rows', 59, '--keep', old.path], { code: 2 })).stderr).toMatch(/alone has 60 rows/);
});

it('lets --exclude win over --keep, and says so', async () => {
  const grown = await plan(['--keep', everything.path, '--exclude', puzzles]);
  expect([grown.rows.length, grown.stderr]).toEqual([
    everything.rows.length - 5,
    expect.stringContaining('drops 5 rows'),
  ]);
});

it('keeps whole games with --keep-duplicates, each once, and warns of the leak', async () => {
  const flags = [...ALL, '--keep-duplicates', '--splits', '1,1,1'];
  const whole = await plan([games, games, ...flags]);
  expect(whole.rows.map(({ fen }) => fen)).toEqual(played.flatMap((game) => game.fens));
  expect(whole.stderr).toContain(`puts ${whole.json.shared_positions} positions into more than one split`);
  expect((await plan([games, '--keep', whole.path, ...flags])).rows).toEqual(whole.rows);
  expect(
    (await plan([newFile('l.fen', [fens[1], fens[1], fens[1]]), '--keep-duplicates', '--rows', 2])).rows,
  ).toHaveLength(2);
});

it("takes one player's moves, also from a game that Black begins", async () => {
  const setUp = newFile(
    's.pgn',
    `[White "x"]\n[Black "player 3"]\n[FEN "${fens[21]}"]\n\n11... ${sans.slice(21, 24).join(' ')} *\n`,
  );
  const own = await plan([games, setUp, ...ALL, '--keep-duplicates', '--player', 'PLAYER 3', '--name-players']);
  const expected = played.flatMap((game, n) =>
    game.fens.filter((fen) => tagsOf(n)[fen.includes(' w ') ? 'White' : 'Black'] === 'Player 3'),
  );
  expect(own.rows.map(({ fen }) => fen)).toEqual([...expected, fens[21], fens[23]]);
  expect(new Set(own.rows.map(({ player }) => player))).toEqual(new Set(['Player 3', 'player 3']));
  expect((await plan([own.path, '--keep-duplicates', '--player', 'player 3'])).rows).toHaveLength(own.rows.length);
  expect((await plan([games, '--player', 'Player'], { code: 2 })).stderr).toMatch(/White is "Player 0".*whole name/);
});

it('splits by player without putting a player or a game into two splits', async () => {
  const replayed = newFile(
    'r.pgn',
    played.map((game, n) => pgnOf(game.sans, n ? { White: `Other ${n}` } : {})).join(''),
  );
  const flags = [...ALL, '--split-by', 'player', '--splits', '1,1,1'];
  const { path, rows, json } = await plan([games, replayed, ...flags]);
  expect([splitsBy(rows, 'player'), splitsBy(rows, 'source_game_id')]).toEqual([new Set([1]), new Set([1])]);
  expect([Object.keys(json.splits).length, json.games_rejected.unnamed]).toEqual([3, 1]);
  expect(splitsBy((await plan([replayed, '--keep', path, ...ALL])).rows, 'player')).toEqual(new Set([1]));
});

it('records its sources and settings, which the manifest and the card repeat', async () => {
  const piped = gzipSync(pgnOf(sans));
  const flags = ['--rows', 12, '--seed', 7, '--splits', '2,1,1', '--min-ply', 4, '--no-bots', '--exclude', puzzles];
  const { path } = await plan([dirname(games), '--source', 'live=-', ...flags], { input: piped });
  const folder = await label(path, QUICK);
  const { sampling } = manifestOf(folder);
  expect(sampling).toEqual({
    sources: [
      { file: `${dirname(games).split('/').at(-1)}/games.pgn`, sha256: hashOf(games) },
      { file: 'standard input', sha256: hashOf(newFile('piped', piped)), category: 'live' },
    ],
    excluded: [{ file: 'puzzles.csv', sha256: hashOf(puzzles) }],
    filters: { min_ply: 4, no_bots: true },
    quotas: { rows: 12, per_game: 3 },
    ...{ seed: 7, splits: [2, 1, 1], split_seed: 0, split_by: 'game' },
  });
  for (const text of [hashOf(games), hashOf(puzzles), '| --seed | 7 |', '--splits 2,1,1'])
    expect(cardOf(folder)).toContain(text);
  rmSync(path);
  expect(shardHashes(await regenerate(folder))).toEqual(shardHashes(folder));
  const grown = await plan([games, '--keep', folder, '--exclude', puzzles]);
  expect(recordOf(await inspectParquet(grown.path)).sampling.kept).toMatchObject({
    rows: 12,
    sources: sampling.sources,
  });
});

it('gives back the plan of a dataset of 0.1.0, and of one with rejected rows or Chess960', async () => {
  const old = copyOf(fixture('dataset'));
  rmSync(join(old, 'README.md'));
  await run(['repair', old, '--input-plan', fixture('plan.parquet')]);
  const lines = ['bad', fens[1], 'bad', 'bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9', 'bad'];
  const odd = await label(
    newFile(
      'odd.jsonl',
      lines.map((fen, n) => JSON.stringify({ fen, deep: { list: [n] } })),
    ),
    [...QUICK, '--skip-invalid', '--chess960'],
  );
  for (const folder of [old, odd]) expect(shardHashes(await regenerate(folder))).toEqual(shardHashes(folder));
});

it('takes the same rows for the same plan, whether 0.1.0 sampled them or their source was renamed', async () => {
  const { path, rows } = await plan([games, '--rows', 6]);
  const { columns } = await inspectParquet(path);
  const bare = newPath('plan.parquet');
  await writeDurably(bare, encodePlan({ columns, chess960: false }, [rows.map(Object.values)]));
  const renamed = newFile('renamed.pgn', readFileSync(games));
  for (const earlier of [bare, path]) {
    const [folder, hash] = [await label(earlier, FAKE), hashOf(earlier)];
    expect((await run(['plan', renamed, '--rows', 6, '--output', earlier, '--quiet'])).stderr).toBe('');
    expect(hashOf(earlier)).not.toBe(hash);
    expect((await run(['--input-plan', earlier, '--output', folder, ...FAKE])).stdout).toContain('already complete');
    writeFileSync(join(folder, manifestOf(folder).shards[0].file), '');
    await run(['repair', folder, '--input-plan', earlier, ...FAKE]);
    await run(['--input-plan', (await plan([games, '--rows', 6, '--seed', 1])).path, '--output', folder, ...FAKE], {
      code: 2,
    });
  }
});
