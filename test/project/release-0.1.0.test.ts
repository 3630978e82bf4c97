// The fixtures were written by release 0.1.0. They are never remade: a change that fails here needs a migration.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  copyOf,
  editManifest,
  FAKE,
  fixture,
  hashOf,
  label,
  manifestOf,
  newFile,
  newPath,
  positions,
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

it('repairs a version 1 dataset into the same bytes', async () => {
  const damaged = copyOf(dataset);
  rmSync(join(damaged, 'data/train-00001-of-00003.parquet'));
  await run(['repair', damaged, '--input-plan', plan, '--workers', 1]);
  expect(shardHashes(damaged)).toEqual(shardHashes(dataset));
});

it('keeps and reuses a dataset whose plan is now read differently, and refuses to repair it into other rows', async () => {
  const [puzzles, whole] = ['puzzles.csv', 'puzzles-dataset'].map(fixture);
  const flags = ['--input-plan', puzzles, '--stockfish', 'bundled', '--workers', 1];
  const [old, fresh] = [copyOf(whole), newPath()];
  expect(await runJson([...flags, '--output', old])).toMatchObject({ already_complete: true });
  expect(await runJson(['verify', old])).toMatchObject({ ok: true });
  expect(await runJson([...flags, '--output', fresh, '--reuse', old])).toMatchObject({ reused_rows: 6 });
  expect([manifestOf(old), manifestOf(fresh)].map(({ splits }) => splits.train.games)).toEqual([6, 1]);
  const hashes = shardHashes(fresh);
  for (const folder of [old, fresh]) rmSync(join(folder, 'data/train-00000-of-00001.parquet'));
  await run(['repair', fresh, ...flags]);
  expect(shardHashes(fresh)).toEqual(hashes);
  expect((await run(['repair', old, ...flags], { code: 2 })).stderr).toMatch(/gen-policy 0.1.0.*new folder/);
  expect([shardHashes(old), manifestOf(old)]).toEqual([{}, manifestOf(whole)]);
});

it('repairs what 0.1.0 made from a text plan that is still read the same', async () => {
  const list = newFile('plan.fen', positions(4));
  const folder = await label(list, FAKE);
  const hashes = shardHashes(folder);
  editManifest(folder, (manifest) => delete manifest.plan_reader);
  rmSync(join(folder, 'data', Object.keys(hashes)[0]));
  await run(['repair', folder, '--input-plan', list, ...FAKE]);
  expect(shardHashes(folder)).toEqual(hashes);
});

it('refuses to repair a shard whose rows are now in other splits', async () => {
  const [fens, flags] = [positions(12), [...FAKE, '--splits', '1,1,1']];
  const folder = await label(newFile('old.csv', ['fen,note', ...fens.map((fen) => `${fen},g`)]), flags);
  const games = newFile('old.csv', ['fen,game', ...fens.map((fen) => `${fen},g`)]);
  editManifest(folder, (manifest) => (manifest.input_plan.sha256 = hashOf(games)));
  for (const file of Object.keys(shardHashes(folder))) {
    const damaged = copyOf(folder);
    rmSync(join(damaged, 'data', file));
    expect((await run(['repair', damaged, '--input-plan', games, ...FAKE], { code: 2 })).stderr).toMatch(/other rules/);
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
