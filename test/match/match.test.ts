import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parsePgn } from 'chessops/pgn';
import { expect, it } from 'vitest';
import { ENGINES, FAKE, newFile, newPath, run, runJson, start, until } from '../support/index.js';
import { boardModel, movesModel } from '../support/onnx.js';
import { played } from '../support/played.js';

function gamesIn(path) {
  return parsePgn(readFileSync(path, 'utf8')).map(({ headers, moves }) => ({
    ...Object.fromEntries(headers),
    game: played(Array.from(moves.mainline(), ({ san }) => san)),
  }));
}

it('plays pairs with the colours swapped, the same on any number of workers, into PGN that plan reads', async () => {
  const [a, b, pgn] = [boardModel(), movesModel(), newPath('new/games.pgn')];
  const play = async (...flags) => [
    await runJson(['match', a, b, '--games', 6, '--temperature', 1, '--pgn', pgn, ...flags]),
    readFileSync(pgn, 'utf8'),
  ];
  const [result, text] = await play('--workers', 1);
  expect(await play('--workers', 2)).toEqual([result, text]);
  const games = gamesIn(pgn);
  expect(games.map(({ White }) => White)).toEqual([a, b, a, b, a, b]);
  expect(games.map(({ Result }) => Result)).toEqual(games.map(({ game }) => game.result));
  const starts = games.map(({ game }) => game.history.slice(0, 6).join());
  expect([new Set(starts).size, starts[0], starts[4]]).toEqual([3, starts[1], starts[5]]);
  const won = (name) => games.filter((game) => game.Result === (game.White === name ? '1-0' : '0-1')).length;
  expect(result).toMatchObject({ games: 6, wins: won(a), losses: won(b), draws: 6 - won(a) - won(b) });
  expect((await run(['plan', pgn, '--output', newPath('plan.parquet')])).stdout).toContain('6 read, 6 kept');
});

it('scores for the first player, with a real engine', async () => {
  const flags = ['--games', 4, '--nodes', 300, '--stockfish', ENGINES[0], '--workers', 1];
  const result = await runJson(['match', 'random', 'stockfish', ...flags]);
  expect(result).toMatchObject({ wins: 0, losses: 4, score: 0, elo: -1200, endings: { checkmate: 4 }, forfeits: [] });
  expect(result.elo_high).toBeGreaterThan(-1200);
  expect((await run(['match', 'stockfish@1400', 'random', ...flags])).stdout).toMatch(/4 games: \d won/);
  expect((await run(['match', 'stockfish@100', 'random', ...flags], { code: 2 })).stderr).toMatch(
    /plays from 13\d\d to/,
  );
});

it.each([
  ['crash', /was ended by SIGSEGV/],
  ['stall', /gave no bestmove within 1 s/],
  ['illegal', /played the illegal move "a1a1"/],
])('names an engine that loses one game by the fault %s, and plays on', async (fault, reason) => {
  const pgn = newPath('games.pgn');
  const args = [
    'match',
    'random',
    FAKE[1],
    '--games',
    2,
    '--workers',
    1,
    '--engine-timeout',
    1,
    '--pgn',
    pgn,
    '--json',
  ];
  const { stdout, stderr } = await run(args, { fake: { fault, once: newPath() } });
  expect(JSON.parse(stdout).forfeits).toEqual([{ game: 1, player: FAKE[1], reason: expect.stringMatching(reason) }]);
  expect(stderr).toContain(`${FAKE[1]} loses game 1`);
  expect(gamesIn(pgn)).toMatchObject([{ Result: '1-0', Termination: 'rules infraction' }, { Termination: 'normal' }]);
});

it('keeps the finished games when it is interrupted', async () => {
  const pgn = newPath('games.pgn');
  const { child, done } = start(['match', 'random', 'random', '--games', '1M', '--pgn', pgn]);
  await until(() => readdirSync(dirname(pgn)).some((name) => readFileSync(`${dirname(pgn)}/${name}`).length));
  child.kill('SIGINT');
  expect((await done).code).toBe(130);
  expect(gamesIn(pgn).at(-1).game.ending).toBeDefined();
});

it('refuses what is no player, and a file of other games', async () => {
  const failure = async (...args) => (await run(['match', 'random', ...args], { code: 2 })).stderr;
  expect(await failure('stokfish')).toMatch(/stokfish is not a player/);
  expect(await failure(newFile('engine.js', ''))).toMatch(/is not a UCI engine: it exited/);
  expect(await failure(newFile('net.pb.gz', gzipSync('weights')))).toMatch(/compressed with gzip.*leela2onnx/);
  const pgn = newFile('games.pgn', '1. e4 *');
  expect(await failure('random', '--pgn', pgn)).toMatch(/is not from a match of these/);
  expect(await failure('random', '--pgn', dirname(pgn))).toMatch(/is not from a match of these/);
  expect(readFileSync(pgn, 'utf8')).toBe('1. e4 *');
});
