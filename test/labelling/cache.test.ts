import { expect, it } from 'vitest';
import {
  FAKE,
  label,
  linesOf,
  newFile,
  newPath,
  positions,
  QUICK,
  rowsOf,
  run,
  runJson,
  shardHashes,
} from '../support/index.js';

const fens = positions(30);

it('searches a repeated position once, near or far, but not one with other clocks', async () => {
  const log = newPath('log');
  const otherClock = fens[0].replace(/\d+$/, '99');
  const plan = newFile('p.fen', [fens[0], ...fens, otherClock, ...fens]);
  const rows = await rowsOf(await label(plan, [...FAKE, '--checkpoint-rows', 4], { fake: { log } }));
  expect(linesOf(log).sort()).toEqual([...fens, otherClock].sort());
  expect(rows.slice(32).map((row) => row.teacher_moves)).toEqual(rows.slice(1, 31).map((row) => row.teacher_moves));
});

it('reuses an earlier dataset for the same bytes, and refuses other settings or another engine', async () => {
  const earlier = await label(newFile('small.fen', fens.slice(5, 25)), [
    ...QUICK,
    '--temperature',
    0.5,
    '--pv-plies',
    20,
  ]);
  const [plan, output] = [newFile('large.fen', fens), newPath()];
  const args = ['--input-plan', plan, '--output', output, ...QUICK, '--pv-plies', 2, '--reuse', earlier];
  expect((await run([...args, '--multipv', 3], { code: 2 })).stderr).toMatch(
    /cannot be reused: --multipv was 8, now 3/,
  );
  expect((await run([...args, ...FAKE], { code: 2 })).stderr).toMatch(/different engine/);
  expect(await runJson(args)).toMatchObject({ rows: 30, reused_rows: 20 });
  expect(shardHashes(output)).toEqual(shardHashes(await label(plan, [...QUICK, '--pv-plies', 2])));
});
