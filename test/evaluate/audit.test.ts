import { expect, it } from 'vitest';
import { ENGINES, FAKE, label, manifestOf, newFile, positions, QUICK, run, runJson } from '../support/index.js';

const plan = newFile('plan.fen', [...positions(8), '7k/5Q2/6K1/8/8/8/8/8 b - - 0 1']);
const engine = ['--stockfish', ENGINES[0], '--workers', 1];
const dataset = await label(plan, [...QUICK, '--temperature', 0.2]);
const audit = ['audit', dataset, '--nodes-per-move', 200, ...engine];

it('gives the figures of labelling deeply and comparing, and says its time first', async () => {
  const deep = await label(plan, [...engine, '--temperature', 0.2, '--multipv', 'all', '--nodes-per-move', 200]);
  const { split, skipped_rows, unanswered_rows, baseline, flat_rows, ...compared } = await runJson([
    'evaluate',
    deep,
    '--dataset',
    dataset,
    '--split',
    'all',
    '--worst',
    5,
  ]);
  const { stdout, stderr } = await run([...audit, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ ...compared, rows: 8, nodes_per_move: 200 });
  expect(compared.kl).toBeGreaterThan(0);
  expect(stderr).toMatch(/^Searching 8 rows at 200 nodes per move will take about [\d.]+ s\.\nEngine: /);
});

it('draws its sample by the seed', async () => {
  const klOf = async (seed) => (await runJson([...audit, '--rows', 2, '--seed', seed])).kl;
  const first = await klOf(1);
  expect(await klOf(1)).toBe(first);
  expect(await klOf(2)).not.toBe(first);
});

it('warns when another engine is the judge', async () => {
  const { stderr } = await run(['audit', dataset, ...FAKE]);
  expect(stderr).toMatch(/has labels by Stockfish .* how the engines differ/);
});

it.each([
  [['--preset', 'fast'], { nodes: 2000, multipv: 1 }, 30_000],
  [['--preset', 'deep'], { nodes: 100_000, multipv: 'all' }, 100_000],
  [['--nodes', 70, '--preset', 'deep'], { nodes: 70, multipv: 'all' }, 30_000],
  [['--preset', 'fast', '--nodes-per-move', 2000], { nodes: null, nodes_per_move: 2000, multipv: 1 }, 64_000],
])('labels with %j, and would audit that far deeper', async (flags, recipe, nodes_per_move) => {
  const folder = await label(plan, [...FAKE, ...flags]);
  expect(manifestOf(folder).recipe).toMatchObject(recipe);
  const estimate = await runJson(['audit', folder, ...FAKE, '--dry-run']);
  expect(estimate).toEqual({ rows: 8, nodes_per_move, estimated_seconds: expect.any(Number) });
});
