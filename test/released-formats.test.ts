// The fixtures were written by a release. They are never remade: a change that fails here needs a migration.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { label, newPath, ROOT, run, runJson, shardHashes } from './support/index.js';

const [plan, halfFinished, dataset] = ['plan.parquet', 'half-finished', 'dataset'].map((name) =>
  join(ROOT, 'test/fixtures/v1', name),
);
const FLAGS = ['--stockfish', 'bundled', '--splits', '2,1,1', '--shard-rows', 4, '--workers', 1];

function copyOf(folder) {
  const copy = newPath();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

it('labels a version 1 plan into the same bytes', async () => {
  expect(shardHashes(await label(plan, FLAGS))).toEqual(shardHashes(dataset));
});

it('resumes a version 1 run, keeping the rows that it had', async () => {
  const output = copyOf(halfFinished);
  expect(await runJson(['--input-plan', plan, '--output', output, ...FLAGS])).toMatchObject({
    rows: 24,
    new_rows: 14,
  });
  expect(shardHashes(output)).toEqual(shardHashes(dataset));
});

it('opens, verifies and replays a version 1 dataset', async () => {
  const output = copyOf(dataset);
  expect(await runJson(['--input-plan', plan, '--output', output, ...FLAGS])).toMatchObject({ already_complete: true });
  expect(await runJson(['verify', output, '--replay', 24, '--workers', 1])).toMatchObject({
    ok: true,
    replay: { identical: 24 },
  });
  await run(['export', output, '--vocab', 'lc0', '--output', newPath()]);
});
