// What release 0.2.0 added, as it wrote it. It is never remade: a change that fails here needs a migration.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import * as library from '../../src/index.js';
import { copyOf, newPath, ROOT, releasedManifestText, run, runJson, shardHashes } from '../support/index.js';

const cwd = join(ROOT, 'test/fixtures/0.2.0');
const LABELLING = '--input-plan plan.parquet --config config.json';

it.each([
  ['dataset', LABELLING],
  ['selected', 'select dataset --where source_ply>1 --shuffle'],
  ['export', 'export dataset --vocab lc0 --with board,scores,wdl,played_move_id,outcome,features'],
  ['tokens', 'tokenize games.pgn --with ratings,result --splits 2,1,1'],
])('verifies the folder %s, and writes the same again', async (name, command) => {
  const output = newPath();
  expect(await runJson(['verify', name], { cwd })).toMatchObject({ ok: true });
  await run([...command.split(' '), '--output', output], { cwd });
  expect(releasedManifestText(output)).toBe(releasedManifestText(join(cwd, name)));
});

it('resumes a run that has a finished shard and a report of its progress', async () => {
  const output = copyOf(join(cwd, 'half-finished'));
  expect(await runJson([...LABELLING.split(' '), '--output', output], { cwd })).toMatchObject({ new_rows: 7 });
  expect(shardHashes(output)).toEqual(shardHashes(join(cwd, 'dataset')));
});

const results = JSON.parse(readFileSync(join(cwd, 'results.json'), 'utf8'), (_, value) =>
  typeof value === 'number' ? expect.closeTo(value, 4) : value,
);

// The models have random or hardly trained weights. Their figures hold the encodings, the metadata and the JSON keys still.
it.each(Object.keys(results))('gives the same result for %s', async (command) => {
  expect(await runJson(command.split(' '), { cwd })).toMatchObject(results[command]);
});

it('exports only what every later release will keep', () => {
  expect(Object.keys(library).sort()).toEqual(['labelPositions', 'policyFromScores', 'readDataset']);
});
