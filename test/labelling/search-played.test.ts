import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { rowFaults } from '../../src/dataset/check-row.js';
import {
  ENGINES,
  label,
  manifestOf,
  newFile,
  newPath,
  positions,
  QUICK,
  rowsOf,
  run,
  shardHashes,
} from '../support/index.js';
import { ratedPlan } from '../support/rated-plan.js';

const ENGINE = ['--stockfish', ENGINES[0]];
const playedOf = (row) => row.teacher_moves.find((move) => move.move_uci === row.extras[0]);

it.each(ENGINES.flatMap((engine) => ['quiescence', 'static'].map((mode) => [engine, mode])))(
  'searches the played move, and changes no other score (%s, %s)',
  async (engine, mode) => {
    const flags = ['--stockfish', engine, '--nodes', 600, '--multipv', 2, '--child-eval', mode, '--workers', 1];
    const short = ratedPlan(8);
    const [plain, searched] = await Promise.all(
      [flags, [...flags, '--search-played']].map(async (given) => rowsOf(await label(short, given))),
    );
    const others = (row) =>
      row.teacher_moves
        .filter((move) => move !== playedOf(row))
        .map((move) => [move.move_uci, move.score_cp, move.searched]);
    expect(plain.some((row) => !playedOf(row).searched)).toBe(true);
    expect(searched.every((row) => playedOf(row).depth > 0)).toBe(true);
    expect(searched.map(others)).toEqual(plain.map(others));
  },
);

it('tells repeats apart by their move, through replay, reuse and repair', async () => {
  const fen = 'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1';
  const repeats = newFile('p.csv', ['fen,played_move', ...['g2g4', 'f3', '', 'g4'].map((move) => `${fen},${move}`)]);
  const flags = [...QUICK, '--multipv', 1, '--search-played'];
  const folder = await label(repeats, flags);
  const [rows, hashes, { recipe, shards }] = [await rowsOf(folder), shardHashes(folder), manifestOf(folder)];
  const searched = (row) => row.teacher_moves.slice(1).flatMap((move) => (move.searched ? move.move_uci : []));
  expect(rows.map(searched)).toEqual([['g2g4'], ['f2f3'], [], ['g2g4']]);
  expect([...rowFaults(rows[0], recipe, 'f2f3')]).toEqual(['played_move is not searched']);
  await run(['verify', folder, '--replay', 4, ...ENGINE]);
  expect(shardHashes(await label(repeats, [...flags, '--reuse', folder]))).toEqual(hashes);
  rmSync(join(folder, shards[0].file));
  await run(['repair', folder, '--input-plan', repeats, ...ENGINE]);
  expect(shardHashes(folder)).toEqual(hashes);
});

it('refuses a plan without played moves', async () => {
  const args = ['--input-plan', newFile('p.fen', positions(1)), '--output', newPath(), '--search-played'];
  expect((await run(args, { code: 2 })).stderr).toMatch(/has no played_move column/);
});
