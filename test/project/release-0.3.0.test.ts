// What release 0.3.0 added, as it wrote it. It is never remade: a change that fails here needs a migration.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { copyOf, manifestText, newFile, newPath, ROOT, run, runJson, shardHashes, tableOf } from '../support/index.js';
import { startPlay } from '../support/play.js';

const cwd = join(ROOT, 'test/fixtures/0.3.0');
const HOLDOUT = '--split-by player --splits 2,1,1 --split-seed 4 --exclude suite.epd';
const copyOfFile = (name) => newFile(name, readFileSync(join(cwd, name)));

it.each([
  ['export', 'export dataset --vocab lc0 --with board,played_move_id,features'],
  ['plain', 'export dataset --format plain'],
  ['bullet', 'export dataset --format bullet'],
  ['tokens', `tokenize games.pgn ${HOLDOUT}`],
  ['foreign', 'select ../v1/retargeted'],
])('verifies the folder %s, and writes the same again', async (name, command) => {
  const output = newPath();
  expect(await runJson(['verify', name], { cwd })).toMatchObject({ ok: true });
  await run([...command.split(' '), '--output', output], { cwd });
  expect(manifestText(output)).toBe(manifestText(join(cwd, name)));
});

it.each(['dataset', 'lc0'])('verifies the folder %s', async (name) => {
  expect(await runJson(['verify', name], { cwd })).toMatchObject({ ok: true });
});

it('resumes a run into the same bytes', async () => {
  const output = copyOf(join(cwd, 'half-finished'));
  const args = ['--input-plan', 'plan.parquet', '--nodes', 20_000, '--workers', 1, '--output', output];
  expect(await runJson(args, { cwd })).toMatchObject({ new_rows: 14 });
  expect(shardHashes(output)).toEqual(shardHashes(join(cwd, 'dataset')));
});

it('grows a plan by what it holds out', async () => {
  const output = newPath('grown.parquet');
  const args = ['plan', 'games.pgn', '--keep', 'plan.parquet', '--per-game', 5, '--output', output];
  expect((await run(args, { cwd, code: 2 })).stderr).toContain('suite.epd');
  const { holdout } = await runJson([...args, '--exclude', 'suite.epd'], { cwd });
  expect(holdout).toMatchObject({ split_by: 'player', splits: [2, 1, 1], split_seed: 4 });
  expect((await tableOf(output)).slice(0, 22)).toEqual(await tableOf(join(cwd, 'plan.parquet')));
});

it('gives the same figures for a model that reads tactics', async () => {
  expect(
    await runJson(['evaluate', 'dataset', '--model', 'training/model.onnx', '--workers', 1], { cwd }),
  ).toMatchObject({
    kl: expect.closeTo(0.13672, 4),
    value_error: expect.closeTo(0.16758, 4),
  });
});

it('goes on from the games of a match, and of play', async () => {
  const pgn = copyOfFile('match.pgn');
  expect(await runJson(['match', 'random', 'random', '--games', 4, '--pgn', pgn])).toMatchObject({ games: 4 });
  expect(readFileSync(pgn, 'utf8')).toContain(readFileSync(join(cwd, 'match.pgn'), 'utf8'));

  const server = await startPlay(['--port', 0, '--pgn', copyOfFile('play.pgn')]);
  onTestFinished(() => server.stop());
  expect(await server.state()).toMatchObject({ games: 1, estimate: { moves: 2 }, game: { moves: { length: 4 } } });
});
