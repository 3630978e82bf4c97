import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { BUILT_IN_MODELS } from '../../src/players/model/built-in.js';
import { ENGINES, newFile, newPath, ROOT, run, runJson } from '../support/index.js';

const read = (name) => readFileSync(join(ROOT, 'models', name));

it('ships 5 MB of each student and 2 MB of human model at most, each with a card that is about that very file', () => {
  const files = BUILT_IN_MODELS.map((name) => read(`${name}.onnx`));
  expect(Math.max(read('board.onnx').length, read('moves.onnx').length)).toBeLessThanOrEqual(5e6);
  expect(read('human.onnx').length).toBeLessThan(2e6);
  for (const [at, name] of BUILT_IN_MODELS.entries())
    expect(String(read(`${name}.md`))).toContain(createHash('sha256').update(files[at]).digest('hex'));
});

it.each(BUILT_IN_MODELS)('plays %s by its name, even beside a file of that name', async (name) => {
  const cwd = newPath();
  mkdirSync(cwd);
  writeFileSync(join(cwd, name), 'no model');
  const input = 'position startpos moves e2e4 d7d5 e4d5 d8d5 b1c3 d5d6 g1f3 d6h2\ngo\n';
  expect((await run(['uci', '--model', name], { cwd, input })).stdout).toMatch(/^bestmove (h1|f3)h2$/m);
  await run(['uci', '--model', `./${name}`], { cwd, input, code: 2 });
});

it('scores board on a suite, and plays it against moves', async () => {
  const suite = newFile('suite.epd', '6k1/5ppp/8/8/8/8/5PPP/R5K1 w - - bm Ra8#;\n');
  expect(await runJson(['evaluate', suite, '--model', 'board'])).toMatchObject({ rows: 1, solved: 1 });
  const result = await runJson(['match', 'board', 'moves', '--games', 2, '--workers', 1]);
  expect(result).toMatchObject({ games: 2, forfeits: [] });
});

it('mates with board against a real engine, with a queen and with a rook, and with a search', async () => {
  const book = newFile('endings.epd', ['8/8/8/4k3/8/8/8/KQ6 w - -', '8/8/8/4k3/8/8/8/KR6 w - -']);
  const flags = ['--openings', book, '--nodes', 2000, '--stockfish', ENGINES[0], '--workers', 1];
  for (const name of ['board', 'board:30'])
    expect(await runJson(['match', name, 'stockfish', ...flags])).toMatchObject({ games: 4, wins: 2 });
});

it('plays human at a rating', async () => {
  expect(await runJson(['match', 'human@2000', 'random', '--games', 1, '--workers', 1])).toMatchObject({ wins: 1 });
});
