import { cpSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { cardOf } from '../support/card.js';
import {
  FAKE,
  label,
  linesOf,
  manifestOf,
  newFile,
  newPath,
  positions,
  QUICK,
  rowsOf,
  run,
  runJson,
} from '../support/index.js';

const plan = newFile('plan.fen', positions(12));

it('does nothing on a finished dataset, and refuses another plan or recipe by name', async () => {
  const folder = await label(plan);
  const written = statSync(join(folder, 'manifest.json')).mtimeMs;
  const again = ['--input-plan', plan, '--output', folder, ...QUICK];
  expect((await run(again)).stdout).toMatch(/already complete[\s\S]*load_dataset\(.*\)\n$/);
  expect((await run([...again, '--temperature', 0.2], { code: 2 })).stderr).toContain(
    '--temperature was 0.12, now 0.2',
  );
  expect((await run([...again, '--input-plan', newFile('b.fen', positions(3))], { code: 2 })).stderr).toMatch(
    /the plan was plan.fen.*now b.fen/,
  );
  expect(statSync(join(folder, 'manifest.json')).mtimeMs).toBe(written);
});

it.each(['notes.txt', 'manifest.json', '.work/mine'])('leaves a folder with a foreign %s alone', async (name) => {
  const folder = newPath();
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), '{}');
  await run(['--input-plan', plan, '--output', folder, ...FAKE], { code: 2 });
  expect(readdirSync(folder, { recursive: true }).filter((found) => found !== '.work')).toEqual([name]);
});

it('lists bad rows before any engine starts, or sets them aside', async () => {
  const [good, other] = positions(2);
  const [folder, pids] = [newPath(), newPath('pids')];
  const args = [
    '--input-plan',
    newFile('p.fen', [good, '', '4k3/8/8/8/8/8/8/8 w - - 0 1', other]),
    '--output',
    folder,
    ...FAKE,
  ];
  expect((await run(args, { code: 2, fake: { pids } })).stderr).toMatch(
    /p.fen, line 3 \(row 1\): there is no white king[\s\S]*--skip-invalid/,
  );
  expect([existsSync(folder), existsSync(pids)]).toEqual([false, false]);
  await run([...args, '--skip-invalid']);
  expect(linesOf(join(folder, 'rejected.jsonl')).map((line) => JSON.parse(line))).toMatchObject([
    { plan_index: 1, reason: 'there is no white king' },
  ]);
  expect((await rowsOf(folder)).map((row) => row.plan_index)).toEqual([0, 2]);
  await run(['verify', folder]);
});

it("keeps given splits, fills empty ones from the row's game, and refuses a leak", async () => {
  const [a, b, c] = positions(3);
  const table = (last) => newFile('p.csv', ['fen,split,source_game_id', `${a},,g`, `${b},holdout,g`, `${c},${last},g`]);
  expect((await rowsOf(await label(table(''), FAKE))).map((row) => row.split)).toEqual([
    'holdout',
    'holdout',
    'holdout',
  ]);
  const { stderr } = await run(['--input-plan', table('train'), '--output', newPath(), '--skip-invalid'], {
    code: 2,
  });
  expect(stderr).toMatch(/game "g": holdout at .*line 3.*train at .*line 4/);
});

it('passes columns through, also when a dataset serves as the plan, and keeps their text out of the card', async () => {
  const first = await label(
    newFile(
      'p.jsonl',
      positions(4).map((fen, n) => JSON.stringify({ fen, phase: '<b>|x', tags: [{ n }] })),
    ),
    FAKE,
  );
  const second = await label(first, FAKE);
  const extras = Object.fromEntries((await rowsOf(second)).map((row) => [row.fen, row.extras]));
  expect(positions(4).map((fen) => extras[fen])).toEqual([0, 1, 2, 3].map((n) => ['<b>|x', [{ n }]]));
  expect(cardOf(second)).not.toMatch(/<b>|\|x/);
});

it("changes the card's configs when the rows change, so that `datasets` does not load stale ones", async () => {
  const configsOf = async (salt) => cardOf(await label(plan, FAKE, { fake: { salt } })).split('---')[1];
  expect(await configsOf(1)).not.toBe(await configsOf(2));
});

it('estimates a run without writing, and names the output after the plan', async () => {
  const cwd = dirname(newPath());
  cpSync(plan, join(cwd, 'my.fen'));
  const estimate = await runJson(['--input-plan', 'my.fen', '--dry-run', ...QUICK], { cwd });
  expect(estimate).toMatchObject({ rows: 12, output: 'output/my' });
  expect(estimate.estimated_bytes).toBeGreaterThan(1000);
  expect(readdirSync(cwd)).toEqual(['my.fen']);
});

it.each([
  [[]],
  [['--nodes', 0]],
  [['--input-plan', 'missing']],
  [['verfy']],
  [['--input-plan', plan, '--stockfish', 'no/engine']],
])('exits with 2 for %j', async (args) => {
  expect((await run(args, { code: 2 })).stderr).toMatch(/error|usage/i);
});

it('advises the bundled engine in place of an old Stockfish, and nothing in place of the bundled one', async () => {
  const args = ['--input-plan', newFile('p.fen', positions(1)), '--output'];
  const [folder, asOld] = [newPath(), { fake: { name: 'Stockfish 15.1' } }];
  const old = await run([...args, folder, ...FAKE], asOld);
  expect(old.stderr).toMatch(/This Stockfish is old.*--stockfish bundled --preset fast/);
  expect((await run(['verify', folder, '--replay', 1, ...FAKE], asOld)).stderr).not.toMatch(/is old/);
  const bundled = await run([...args, newPath(), '--stockfish', 'bundled']);
  expect(bundled.stderr).toMatch(/Engine: Stockfish 19 WASM \(bundled\), 1 worker\n/);
  expect(bundled.stderr).not.toMatch(/--stockfish|install/);
});

it.each(['__proto__', 'constructor'])('takes %s as the name of a split, a phase or a column', async (name) => {
  const rows = positions(2).map((fen, n) => `${fen},${n ? name : 'train'},${name},x`);
  const folder = await label(newFile('p.csv', [`fen,split,phase,${name}`, ...rows]), FAKE);
  expect(Object.entries(manifestOf(folder).summary.phases)).toEqual([[name, 2]]);
  await run(['verify', folder]);
  for (const args of [['retarget'], ['export', '--vocab', 'lc0']]) {
    const output = newPath();
    await run([...args, folder, '--output', output]);
    expect(Object.keys(manifestOf(output).splits)).toEqual(['train', name]);
    await run(['verify', output]);
  }
  expect(Object.keys((await runJson(['stats', folder])).splits)).toEqual(['train', name]);
});

it('names the output after a packed plan, but asks if a run was begun under its longer name', async () => {
  const cwd = dirname(newFile('packed.fen.bz2', positions(1)));
  const outputOf = async () =>
    (await runJson(['--input-plan', 'packed.fen.bz2', ...FAKE, '--dry-run'], { cwd })).output;
  expect(await outputOf()).toBe('output/packed');
  mkdirSync(join(cwd, 'output/packed.fen'), { recursive: true });
  const { stderr } = await run(['--input-plan', 'packed.fen.bz2', ...FAKE], { cwd, code: 2 });
  expect(stderr).toMatch(/output\/packed.fen may hold this plan's labels.*--output/);
  mkdirSync(join(cwd, 'output/packed'));
  expect(await outputOf()).toBe('output/packed');
});
