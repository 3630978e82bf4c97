import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import {
  linesOf,
  manifestOf,
  newFile,
  newPath,
  pgnOf,
  positions,
  randomGame,
  run,
  runJson,
  tableOf,
} from '../support/index.js';

const games = Array.from({ length: 30 }, (_, seed) => randomGame(seed, 20 + 8 * seed));
const pgn = games.map(({ sans }) => pgnOf(sans)).join('');
const SPLITS = ['--splits', '2,1,0', '--split-seed', 5];

function readGames(folder, split) {
  const vocabulary = JSON.parse(readFileSync(join(folder, 'vocab.json'), 'utf8'));
  const [tokens, offsets] = ['bin', 'offsets.bin'].map((ending) => readFileSync(join(folder, `${split}.${ending}`)));
  const offset = (game) => Number(offsets.readBigUInt64LE(8 * game));
  const ids = linesOf(join(folder, `${split}.ids.txt`));
  expect([offsets.length / 8, offset(0), offset(ids.length)]).toEqual([ids.length + 1, 0, tokens.length / 2]);
  const words = Array.from({ length: tokens.length / 2 }, (_, at) => vocabulary[tokens.readUInt16LE(2 * at)]);
  return ids.map((id, game) => ({ id, split, text: words.slice(offset(game), offset(game + 1)).join(' ') }));
}

it('writes each game once and whole, in the split that a plan gives it', async () => {
  const castling = ['e4', 'e5', 'Nf3', 'Nc6', 'Bc4', 'Bc5', 'O-O'];
  const others = [
    pgnOf(games[3].sans, { Site: 'a copy' }, () => ' {note}'),
    pgnOf(castling),
    pgnOf(castling.with(2, 'Ngf3')),
    pgnOf(['e4', 'e4']),
    pgnOf(['Kb1'], { FEN: '7k/8/8/8/8/8/P7/K7 w - - 0 1' }),
  ];
  const sources = [newFile('a.pgn', pgn), newFile('b.pgn.gz', gzipSync(others.join('')))];
  const [output, again, plan] = [newPath(), newPath(), newPath('plan.parquet')];
  expect(await runJson(['tokenize', ...sources, '--output', output, ...SPLITS])).toMatchObject({
    games_read: 35,
    games_kept: 31,
    games_rejected: { duplicate: 2, illegal_move: 1, setup: 1 },
  });
  const written = ['train', 'validation'].flatMap((split) => readGames(output, split));
  const expected = [...games.map(({ ucis }) => ucis.join(' ')), 'e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1'];
  expect(written.map(({ text }) => text).sort()).toEqual(expected.map((moves) => `<bos> ${moves} <eos>`).sort());
  expect(readdirSync(output).filter((name) => /^(test|\.)/.test(name))).toEqual([]);

  await run(['plan', sources[0], '--output', plan, '--min-ply', 10, ...SPLITS]);
  const planned = new Set((await tableOf(plan)).map((row) => `${row.source_game_id} ${row.split}`));
  expect(written.filter(({ id, split }) => planned.has(`${id} ${split}`))).toHaveLength(30);

  await run(['tokenize', ...sources, '--output', again, ...SPLITS, '--workers', 1]);
  expect(manifestOf(again)).toEqual(manifestOf(output));
  await run(['verify', output]);
});

it('filters as plan does, and writes nothing from no games, positions or a cut archive', async () => {
  const [source, output] = [newFile('a.pgn', pgn), newPath()];
  const tokenize = (path, flags, options) => runJson(['tokenize', path, '--output', output, ...flags], options);
  expect(await tokenize(source, ['--preset', 'philidor'], { code: 2 })).toMatchObject({
    games_rejected: { rating: 30 },
  });
  expect((await tokenize(newFile('p.fen', positions(2)), [], { code: 2 })).error).toMatch(/positions, not games/);
  expect((await tokenize(newFile('cut.pgn.gz', gzipSync(pgn).subarray(0, -50)), [], { code: 2 })).error).toMatch(
    /cut.pgn.gz/,
  );
  expect(existsSync(output)).toBe(false);
  expect(await tokenize('-', ['--max-game-plies', 28], { input: pgn })).toMatchObject({ games_kept: 2, tokens: 52 });
});

it('adds both ratings and the result of each game, and changes no other file', async () => {
  const tags = [
    { WhiteElo: 1500, BlackElo: 1620, Result: '0-1' },
    { WhiteElo: '?', BlackElo: 900, Result: '1/2-1/2' },
    { Result: '*' },
    { WhiteElo: 2100, BlackElo: 2000, Result: '1-0' },
  ];
  const rated = tags.map((own, game) => pgnOf(games[game].sans, own));
  const source = newFile('rated.pgn', [rated[0], ...rated].join(''));
  const [output, plain] = [newPath(), newPath()];
  await run(['tokenize', source, '--splits', '1,0,0', '--output', output, '--with', 'result,ratings']);
  const numbersOf = (name) => [...new Float32Array(Uint8Array.from(readFileSync(join(output, name))).buffer)];
  expect(numbersOf('train.ratings.bin')).toEqual([1500, 1620, NaN, 900, NaN, NaN, 2100, 2000]);
  expect(numbersOf('train.result.bin')).toEqual([-1, 0, NaN, 1]);
  await run(['verify', output]);
  await run(['tokenize', source, '--splits', '1,0,0', '--output', plain]);
  expect(manifestOf(plain).files).toEqual(manifestOf(output).files.filter(({ file }) => !/ratings|result/.test(file)));
});
