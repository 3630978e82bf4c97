import { appendFileSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { withoutClocks } from '../../src/chess/position.js';
import { splitOfGame } from '../../src/splits/assign.js';
import { cardOf, regenerate } from '../support/card.js';
import { flipped } from '../support/flip.js';
import {
  copyOf,
  ENGINES,
  FAKE,
  fixture,
  hashOf,
  label,
  manifestOf,
  newFile,
  newPath,
  positions,
  QUICK,
  rowsOf,
  run,
  runJson,
  shardHashes,
} from '../support/index.js';

const fens = positions(48);
const splitOf = (game) => ['test', 'validation'][game % 5] ?? 'train';
const planOf = (header, lines) =>
  newFile('plan.csv', [`fen,split,source_game_id,${header}`, ...lines.map((cells) => cells.join())]);
const firstPlan = planOf('player_elo,tag', [
  ...fens.slice(0, 40).map((fen, n) => [fen, splitOf(n >> 1), `g${n >> 1}`, 1000 + 50 * n, n]),
  ['bad', '', '', '', ''],
]);
const FLAGS = [...QUICK, '--skip-invalid', '--shard-rows', 7];
const first = await label(firstPlan, FLAGS);
const firstRows = await rowsOf(first);

async function select(...args) {
  const output = newPath();
  const json = await runJson(['select', ...args, '--output', output]);
  expect(json.rows + Object.values(json.left_out).reduce((a, b) => a + b)).toBe(json.rows_read);
  await run(['verify', output]);
  return { ...json, folder: output, found: await rowsOf(output) };
}
const refusal = async (...args) => (await run(['select', ...args, '--output', newPath()], { code: 2 })).stderr;
const unnumbered = ({ plan_index: _, ...row }) => row;
const fensOf = ({ found }) => found.map(({ fen }) => fen);

it('filters into an ordinary dataset, which replays and which its card makes again', async () => {
  const where = 'player_elo >= 1300 and legal_moves > 24';
  const { folder, found, left_out } = await select(first, '--where', where, '--where', 'tag != 20');
  const expected = firstRows.filter(
    ({ extras: [elo, tag], legal_moves }) => elo >= 1300 && legal_moves.length > 24 && tag !== 20,
  );
  expect(expected.length).toBeGreaterThan(10);
  expect(found).toEqual(expected.map((row, plan_index) => ({ ...row, plan_index })));
  expect(left_out.where).toBe(40 - expected.length);
  await run(['verify', folder, '--replay', 3, '--stockfish', ENGINES[0]]);
  const parent = { file: 'out', rows: 40, sha256: hashOf(join(first, 'manifest.json')) };
  expect(manifestOf(folder).selection).toMatchObject({ parents: [parent], where: `(${where}) and (tag != 20)` });
  expect(cardOf(folder)).toMatch(new RegExp(`${parent.sha256}[^]*player_elo &#62;= 1300`));
  expect(shardHashes(await regenerate(folder))).toEqual(shardHashes(folder));
});

it('combines datasets without a leak or a repeat, and with all their columns', async () => {
  const second = await label(
    planOf('tag,note', [
      [fens[40], 'train', 'g0', 'x', 'its game is a test game of the first'],
      [fens[41], 'test', 'g2', 'x', 'its game is a training game of the first'],
      [`${withoutClocks(fens[6])} 9 50`, 'test', 'h1', 'x', 'its position is in train'],
      [fens[7], 'train', 'h2', 'x', 'a repeat'],
      [fens[2], 'train', 'h3', 'x', 'its position is in validation'],
      [fens[42], 'extra', 'h4', 'x', 'new'],
    ]),
    [...QUICK, '--temperature', 0.5],
  );
  const { folder, found, left_out } = await select(first, second);
  expect(left_out).toMatchObject({ game_in_two_splits: 3, position_in_two_splits: 2, duplicate: 1 });
  expect(fensOf({ found })).toEqual([...fens.slice(3, 40), fens[40], fens[2], fens[42]]);
  expect([found[0].extras, found.at(-1).extras]).toEqual([
    [1150, '3', null],
    [null, 'x', 'new'],
  ]);
  expect(found.at(-2).teacher_moves).toEqual(firstRows[2].teacher_moves);
  expect(shardHashes(await regenerate(folder))).toEqual(shardHashes(folder));
  expect((await select(first, second, '--keep-duplicates')).left_out).toMatchObject({
    position_in_two_splits: 2,
    duplicate: 0,
  });
  const sharp = await select(second, first, '--where', 'top_probability > 0.08 and tag != "x"');
  expect(sharp.found.every(({ teacher_moves }) => teacher_moves.some((move) => move.policy_probability > 0.08))).toBe(
    true,
  );
});

it('names what keeps datasets from being combined', async () => {
  const few = newFile('few.fen', fens.slice(0, 2));
  expect(await refusal(first, await label(few, [...QUICK, '--multipv', 2]))).toMatch(/--multipv was 8, now 2/);
  expect(await refusal(first, await label(few, [...FAKE, '--nodes', 300]))).toMatch(
    /has Stockfish.*engine_id.*, and .* has .*engine_id/,
  );
});

it('shuffles across whole splits, by the seed alone', async () => {
  const shuffled = await select(first, '--shuffle', '--workers', 2);
  const byFen = (rows) => Object.fromEntries(rows.map((row) => [row.fen, unnumbered(row)]));
  expect(byFen(shuffled.found)).toEqual(byFen(firstRows));
  expect(fensOf(shuffled)).not.toEqual(fens.slice(0, 40));
  expect(shardHashes((await select(first, '--shuffle', '--workers', 1)).folder)).toEqual(shardHashes(shuffled.folder));
  expect(fensOf(await select(first, '--shuffle', '--seed', 1))).not.toEqual(fensOf(shuffled));
  expect(shardHashes(await regenerate(shuffled.folder))).toEqual(shardHashes(shuffled.folder));
});

it('draws samples that keep the order, and that grow with --rows', async () => {
  const [small, large] = [await select(first, '--rows', 5), await select(first, '--rows', 20)];
  expect([small.rows, large.rows, large.left_out.not_drawn]).toEqual([5, 20, 20]);
  expect(fensOf(large)).toEqual(fens.filter((fen) => fensOf(large).includes(fen)));
  expect(fensOf(large)).toEqual(expect.arrayContaining(fensOf(small)));
  expect(fensOf(await select(first, '--rows', 5, '--seed', 1))).not.toEqual(fensOf(small));
  expect((await run(['select', first, '--rows', 41, '--output', newPath()])).stderr).toMatch(/only 40 rows/);
});

it('splits the games anew by the hash that labelling uses', async () => {
  const { found } = await select(first, '--splits', '1,1,1', '--split-seed', 4);
  const splitting = { splits: [1, 1, 1], split_seed: 4 };
  expect(found).toEqual(firstRows.map((row) => ({ ...row, split: splitOfGame(row.source_game_id, splitting) })));
});

it('excludes just the rows that `stats --overlap` counts', async () => {
  const suite = newFile('suite.epd', [`${withoutClocks(fens[0])} bm e4;`, flipped(fens[9]), fens[47]]);
  const { overlap } = await runJson(['stats', first, '--overlap', suite]);
  expect(overlap).toEqual({
    rows: 2,
    share: 0.05,
    splits: { train: 1, validation: 0, test: 1 },
    positions: 3,
    positions_found: 2,
    ...{ games: null, players: null, games_in_other_split: null, players_in_other_split: null },
  });
  const selected = await select(first, '--exclude', suite);
  expect(fensOf(selected)).toEqual(fens.slice(0, 40).filter((_, n) => n !== 0 && n !== 9));
  expect(manifestOf(selected.folder).selection.excluded).toEqual([{ file: 'suite.epd', sha256: hashOf(suite) }]);
  const half = await select(first, '--where', 'tag < 21');
  expect((await select(first, '--exclude', half.folder)).left_out).toMatchObject({ excluded: 21, excluded_game: 1 });
});

it('mixes a large split evenly, through several buckets and shards', async () => {
  const lines = positions(2400).map((fen, n) =>
    JSON.stringify({ fen, split: 'train', n, text: `${n}`.padEnd(12_000, 'x') }),
  );
  const large = await label(newFile('large.jsonl', lines), [...FAKE, '--multipv', 1, '--shard-rows', 2100]);
  const { found, shards } = await select(large, '--shuffle', '--keep-duplicates');
  const origins = found.map(({ extras: [n, text] }) => (text === `${n}`.padEnd(12_000, 'x') ? n : Number.NaN));
  expect([shards, new Set(origins).size]).toEqual([2, 2400]);
  // The mean of 300 has a standard error of 40.
  for (const stretch of [origins.slice(0, 300), origins.slice(-300)])
    expect(Math.abs(stretch.reduce((a, b) => a + b) / 300 - 1200)).toBeLessThan(160);
});

it('takes the parts and the datasets of 0.1.0', async () => {
  const parts = await select(fixture('part-1-of-2'), fixture('part-2-of-2'));
  expect(shardHashes(parts.folder)).toEqual(shardHashes((await select(fixture('dataset'))).folder));
});

it('writes nothing of a damaged dataset, or if no row is left', async () => {
  const [damaged, output] = [copyOf(first), newPath()];
  appendFileSync(join(damaged, manifestOf(damaged).shards[1].file), 'x');
  expect((await run(['select', damaged, '--output', output], { code: 2 })).stderr).toContain('train-00001');
  expect((await run(['select', first, '--where', 'tag < 0', '--output', output], { code: 2 })).stderr).toContain(
    'where 40',
  );
  expect(existsSync(output)).toBe(false);
  expect(await refusal(first, '--where', 'elo > 1')).toMatch(/no "elo".*player_elo, tag, entropy/);
});

it('says that what it made has no plan to be repaired from', async () => {
  const { folder } = await select(first, '--rows', 3);
  rmSync(join(folder, manifestOf(folder).shards[0].file));
  expect((await run(['repair', folder, '--input-plan', firstPlan], { code: 2 })).stderr).toContain('Select again');
});
