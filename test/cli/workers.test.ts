import { readFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { forge } from '../support/forge.js';
import { label, newFile, newPath, positions, QUICK, run, runJson, shardHashes } from '../support/index.js';

const plan = newFile('plan.fen', positions(60));
const ONE_SHARD = [...QUICK, '--splits', '1,0,0'];
const GROUP_ROWS = 7;
let original;
let regrouped;

beforeAll(async () => {
  original = await label(plan, ONE_SHARD);
  regrouped = await forge(original, () => undefined, GROUP_ROWS);
});

async function written(args, name) {
  const output = newPath(name);
  await run([...args, '--output', output]);
  return output;
}

it.each(['stats', 'verify'])('%s says the same of one row group on one thread as of many on three', async (command) => {
  const alone = await runJson([command, original, '--workers', 1]);
  expect(alone.rows).toBe(60);
  expect(await runJson([command, regrouped, '--workers', 3])).toEqual(alone);
});

it('writes the same report on any threads', async () => {
  const page = async (workers) =>
    readFileSync(await written(['report', regrouped, '--positions', 9, '--workers', workers], 'report.html'), 'utf8');
  expect(await page(3)).toBe(await page(1));
});

it.each([
  ['retarget', '--temperature', 0.3],
  ['export', '--vocab', 'lc0'],
])('%s writes the same bytes from one row group on one thread as from many on three', async (command, ...flags) => {
  const alone = shardHashes(await written([command, original, ...flags, '--workers', 1]));
  expect(shardHashes(await written([command, regrouped, ...flags, '--workers', 3]))).toEqual(alone);
});

it('names the earliest fault, whichever thread finds one first', async () => {
  const faulty = await forge(
    original,
    (rows) => {
      // The last row of a group, and the first of each later one.
      for (const at of [13, 14, 21, 28]) rows[at].legal_moves.pop();
      rows[14].sample_weight = 0.5;
      rows[35].sample_weight = 0.5;
    },
    GROUP_ROWS,
  );
  const verify = (workers) => runJson(['verify', faulty, '--workers', workers], { code: 1 });
  const { faults } = await verify(3);
  expect(faults).toMatchObject([
    { fault: 'the moves differ from the legal moves', count: 4, first: expect.stringContaining('plan_index 13,') },
    { count: 1, first: expect.stringContaining('plan_index 35,') },
  ]);
  expect((await verify(1)).faults).toEqual(faults);
  for (const args of [
    ['export', faulty, '--vocab', 'lc0', '--workers', 3],
    ['--input-plan', plan, ...ONE_SHARD, '--reuse', faulty],
  ])
    expect((await run([...args, '--output', newPath()], { code: 2 })).stderr).toMatch(/(row|plan_index) 13\b/);
});
