// What release 0.2.0 added, as it wrote it. It is never remade: a change that fails here needs a migration.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import * as library from '../../src/index.js';
import { copyOf, newPath, ROOT, releasedManifestText, run, runJson, shardHashes, tableOf } from '../support/index.js';

const cwd = join(ROOT, 'test/fixtures/0.2.0');
const LABELLING = '--input-plan plan.parquet --config config.json';

it.each([
  ['dataset', LABELLING],
  ['selected', 'select dataset --where source_ply>1 --shuffle'],
  ['tokens', 'tokenize games.pgn --with ratings,result --splits 2,1,1'],
])('verifies the folder %s, and writes the same again', async (name, command) => {
  const output = newPath();
  expect(await runJson(['verify', name], { cwd })).toMatchObject({ ok: true });
  await run([...command.split(' '), '--output', output], { cwd });
  expect(releasedManifestText(output)).toBe(releasedManifestText(join(cwd, name)));
});

it('verifies the folder export, and writes the same cells again beside the columns that have been added', async () => {
  const [output, added] = [newPath(), 'board,scores,wdl,played_move_id,outcome,features'];
  expect(await runJson(['verify', 'export'], { cwd })).toMatchObject({ ok: true });
  await run(['export', 'dataset', '--vocab', 'lc0', '--with', added, '--output', output], { cwd });
  const { shards, additions, ...released } = JSON.parse(releasedManifestText(join(cwd, 'export')));
  expect(JSON.parse(releasedManifestText(output))).toMatchObject({
    ...released,
    additions: [...additions, 'tactics', 'utilities'],
  });
  for (const { file } of shards)
    expect(await tableOf(join(output, file))).toMatchObject(await tableOf(join(cwd, 'export', file)));
});

it('resumes a run that has a finished shard and a report of its progress', async () => {
  const output = copyOf(join(cwd, 'half-finished'));
  expect(await runJson([...LABELLING.split(' '), '--output', output], { cwd })).toMatchObject({ new_rows: 7 });
  expect(shardHashes(output)).toEqual(shardHashes(join(cwd, 'dataset')));
});

const RESULTS = readFileSync(join(cwd, 'results.json'), 'utf8');
const resultsOf = (command, isDropped) =>
  JSON.parse(RESULTS, (key, value) => {
    if (isDropped(key)) return undefined;
    // A rating's curve is now drawn from the estimate and its errors, which are compared.
    if (key === 'likelihood') return expect.any(Number);
    return typeof value === 'number' ? expect.closeTo(value, 4) : value;
  })[command];

// The models have random or hardly trained weights. Their figures hold the encodings, the metadata and the JSON keys still.
it.each(Object.keys(JSON.parse(RESULTS)))('gives the same result for %s', async (command) => {
  // The board model learned under the mask, so its legality is no longer shown.
  // The engine's advice in `rate` now comes from a deeper search.
  const isDropped = (key) =>
    command.startsWith('rate')
      ? key === 'best_move'
      : command.startsWith('evaluate dataset --model board') && key.startsWith('legal_');
  expect(await runJson(command.split(' '), { cwd })).toMatchObject(resultsOf(command, isDropped));
});

it('exports only what every later release will keep', () => {
  expect(Object.keys(library).sort()).toEqual(['labelPositions', 'policyFromScores', 'readDataset']);
});
