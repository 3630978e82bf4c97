import { cpSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import {
  copyOf,
  editManifest,
  FAKE,
  label,
  manifestOf,
  newFile,
  newPath,
  positions,
  QUICK,
  run,
  shardHashes,
} from '../support/index.js';

const fens = positions(20);
// The first row takes its split from the last, which is in another part.
const plan = newFile('plan.csv', [
  'fen,split,source_game_id',
  ...[...fens, 'bad'].map((fen, n) => `${fen},,g${n}`),
  `${fens[3]},extra,g0`,
]);
const FLAGS = [...QUICK, '--skip-invalid', '--shard-rows', 6, '--splits', '3,1,0'];
let parts;

const merge = (folders, options, output = newPath()) => run(['merge', ...folders, '--output', output], options);

beforeAll(async () => {
  parts = await Promise.all([1, 2, 3].map((index) => label(plan, [...FLAGS, '--part', `${index}/3`])));
});

it('merges parts, in any order, into the very dataset of a single run', async () => {
  const [whole, output, before] = [await label(plan, FLAGS), newPath(), parts.map(shardHashes)];
  await merge(parts.toReversed(), {}, output);
  expect([shardHashes(output), manifestOf(output)]).toEqual([shardHashes(whole), manifestOf(whole)]);
  expect(parts.map(shardHashes)).toEqual(before);
  expect((await merge(parts, {}, output)).stderr).toMatch(/already complete/);
});

it('states a licence only if all parts have it', async () => {
  const licensed = parts.map(copyOf);
  for (const [at, folder] of licensed.entries())
    editManifest(folder, (manifest) => (manifest.license = at ? 'mit' : 'cc0-1.0'));
  const output = newPath();
  expect((await merge(licensed, {}, output)).stderr).toMatch(/differ in their licences/);
  expect(manifestOf(output).license).toBeUndefined();
});

it('marks a part as one, which verifies but cannot be published', async () => {
  expect(manifestOf(parts[1]).part).toEqual({ index: 2, count: 3, first_row: 7, end_row: 14 });
  await run(['verify', parts[1]]);
  expect(
    (await run(['publish', parts[1], '--repo', 'a/b'], { code: 2, env: { HF_ENDPOINT: 'unused' } })).stderr,
  ).toMatch(/only part 2 of 3/);
});

it('names every part that is missing, doubled, unfinished or different', async () => {
  const unfinished = newPath();
  cpSync(parts[1], join(unfinished, '.work'), { recursive: true });
  const { stderr } = await merge([parts[0], parts[0], unfinished, parts[2]], { code: 2 });
  for (const problem of [`${unfinished} is unfinished`, 'part 1 of 3 is given twice', 'part 2 of 3 is missing'])
    expect(stderr).toContain(problem);
  const other = await label(plan, [...FLAGS, '--part', '2/3', ...FAKE, '--multipv', 2]);
  expect((await merge([parts[0], other, parts[2]], { code: 2 })).stderr).toMatch(
    /--multipv was 8, now 2[\s\S]*another engine/,
  );
});

it('refuses parts that read their plan differently', async () => {
  const other = copyOf(parts[1]);
  editManifest(other, (manifest) => (manifest.game_column = 'game'));
  expect((await merge([parts[0], other, parts[2]], { code: 2 })).stderr).toContain('read the plan differently');
});

it('allows an empty part, and finds a leak that no single part can see', async () => {
  const leaky = newFile('leaky.csv', ['fen,split,source_game_id', `${fens[0]},train,g`, `${fens[1]},test,g`]);
  const cwd = dirname(leaky);
  await Promise.all(
    ['0', '1', '2'].map((index) =>
      run(['--input-plan', leaky, '--part', 'auto/3', ...FAKE], { cwd, env: { JOB_COMPLETION_INDEX: index } }),
    ),
  );
  const folders = [1, 2, 3].map((index) => join(cwd, `output/leaky-part-${index}-of-3`));
  expect(manifestOf(folders[0])).toMatchObject({ rows: 0, shards: [] });
  expect((await merge(folders, { code: 2 }, join(cwd, 'merged'))).stderr).toMatch(/1 game would leak/);
  expect(readdirSync(cwd)).not.toContain('merged');
});
