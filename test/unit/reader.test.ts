import { expect, it } from 'vitest';
import { collectStats, measureLabels, StatsTally } from '../../src/analysis/stats.js';
import { openShard, readBatches } from '../../src/dataset/reader.js';
import { openScoredFolder, scanScored } from '../../src/dataset/scored.js';
import { shardChecker } from '../../src/jobs/verify/shard.js';
import { readDatasetManifest } from '../../src/store/open.js';
import { collect, fixture, QUIET, rowsOf } from '../support/index.js';

const folder = fixture('dataset');
const manifest = await readDatasetManifest(folder);

it('gives the chosen columns that a shard has, from any row on', async () => {
  const shard = await openShard(folder, manifest.shards[0]);
  const rows = (await rowsOf(folder)).filter(({ split }) => split === 'train').slice(1, 4);
  expect(await collect(readBatches(shard, { columns: ['fen', 'no_such_column', 'plan_index'], firstRow: 1 }))).toEqual([
    {
      firstRow: 1,
      length: 3,
      columns: new Map(['plan_index', 'fen'].map((name) => [name, rows.map((row) => row[name])])),
    },
  ]);
});

it('gives the same statistics from shards that were measured apart, as on threads', async () => {
  const source = await openScoredFolder(folder, QUIET);
  const findings = source.shards.map(() => []);
  await Promise.all(
    structuredClone(source.shards).map((shard, at) =>
      scanScored({ shards: [shard] }, measureLabels, (finding) => findings[at].push(structuredClone(finding)), QUIET),
    ),
  );
  const tally = new StatsTally();
  for (const finding of findings.flat()) tally.merge(finding);
  const merged = await tally.result(QUIET.signal);
  tally.close();
  expect(merged).toMatchObject({ rows: 24, legal_moves: { mean: manifest.summary.legal_moves / 24 } });
  expect(merged).toEqual(await collectStats(source, QUIET));
});

it('checks a shard the same whatever was checked before it', async () => {
  const check = shardChecker(folder, manifest, false);
  const inTurn = [];
  for (const shard of manifest.shards) inTurn.push(await collect(check(shard)));
  const apart = await Promise.all(
    manifest.shards.map((shard) => collect(shardChecker(folder, manifest, false)(shard))),
  );
  expect(structuredClone(apart)).toEqual(inTurn);
  expect(inTurn.flat().flatMap(({ checked }) => checked)).toHaveLength(24);
});
