import { expect, it } from 'vitest';
import { QUICK, run, runJson } from '../support/index.js';
import { MATE, ownFolder } from '../support/scored-folders.js';

const folder = await ownFolder();

it('shows a fresh position just as the stored row', async () => {
  const fresh = (await run(['show', MATE, ...QUICK])).stdout;
  expect(fresh).toMatch(/8 {2}\. \. \. \. \. \. k \.[\s\S]*\* +Ra8# +a1a8 +#1 .*█/);
  expect((await run(['show', folder, '--row', 0])).stdout).toContain(fresh);
  expect(await runJson(['show', folder, '--row', 13])).toMatchObject({ plan_index: 13, phase: 'odd' });
  expect((await run(['show', folder, '--row', 21], { code: 2 })).stderr).toMatch(/rejected.jsonl/);
});

it('looks up a position, clocks aside', async () => {
  const stored = await runJson(['show', folder, '--row', 5]);
  expect(await runJson(['show', folder, stored.fen])).toEqual(stored);
  expect(await runJson(['show', folder, ...stored.fen.split(' ', 4)])).toEqual(stored);
  expect((await run(['show', folder, MATE.replace(' w ', ' b ')], { code: 2 })).stderr).toMatch(/no row of .* has 6k1/);
  expect((await run(['show', folder, 'e4'], { code: 2 })).stderr).toMatch(/"e4" is not a legal position/);
});
