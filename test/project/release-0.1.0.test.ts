// The fixtures were written by release 0.1.0. They are never remade: a change that fails here needs a migration.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  copyOf,
  fixture,
  hashOf,
  label,
  manifestOf,
  newPath,
  releasedManifestText,
  run,
  runJson,
  shardHashes,
} from '../support/index.js';

const [plan, halfFinished, dataset] = ['plan.parquet', 'half-finished', 'dataset'].map(fixture);
const FLAGS = ['--stockfish', 'bundled', '--splits', '2,1,1', '--shard-rows', 4, '--workers', 1];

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

it('resumes and repairs by the rules of 0.1.0 what that began from a plan which is now read differently', async () => {
  const [puzzles, whole] = ['puzzles.csv', 'puzzles-dataset'].map(fixture);
  const flags = ['--stockfish', 'bundled', '--workers', 1];
  const [resumed, damaged] = [copyOf(fixture('puzzles-half-finished')), copyOf(whole)];
  expect((await runJson(['--input-plan', puzzles, '--output', resumed, ...flags])).new_rows).toBeLessThan(6);
  expect(releasedManifestText(resumed)).toBe(releasedManifestText(whole));
  const fresh = await label(puzzles, flags);
  expect([manifestOf(whole), manifestOf(fresh)].map(({ splits }) => splits.train.games)).toEqual([6, 1]);
  for (const folder of [damaged, fresh]) {
    const hashes = shardHashes(folder);
    rmSync(join(folder, 'data', Object.keys(hashes)[0]));
    await run(['repair', folder, '--input-plan', puzzles, ...flags]);
    expect(shardHashes(folder)).toEqual(hashes);
  }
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

it.each([
  ['export', 9, ['export', dataset, '--vocab', 'lc0']],
  ['tokens', 7, ['tokenize', fixture('games.pgn'), '--splits', '1,1,0']],
])('verifies a version 1 %s folder, and writes the same again', async (name, files, args) => {
  expect(await runJson(['verify', fixture(name)])).toEqual({ ok: true, files, faults: [] });
  const output = newPath();
  await run([...args, '--output', output]);
  expect(releasedManifestText(output)).toBe(releasedManifestText(fixture(name)));
});

it('verifies version 1 parts, and merges them into the dataset', async () => {
  const [parts, output] = [['part-1-of-2', 'part-2-of-2'].map(fixture), newPath()];
  expect(await runJson(['verify', parts[1]])).toMatchObject({ ok: true, rows: 12 });
  await run(['merge', ...parts, '--output', output]);
  expect(releasedManifestText(output)).toBe(releasedManifestText(dataset));
});

it("reads another tool's data as version 1 retargeted it", async () => {
  const [source, output] = [fixture('retargeted'), newPath()];
  const shard = 'data/test-00000-of-00002.parquet';
  expect(await runJson(['stats', source])).toMatchObject({ rows: 6, splits: { test: { rows: 6 } } });
  await run(['retarget', source, '--output', output, '--temperature', 0.2]);
  expect(hashOf(join(output, shard))).toBe(hashOf(join(source, shard)));
});
