import { appendFileSync, existsSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { cardOf } from '../support/card.js';
import {
  copyOf,
  FAKE,
  label,
  linesOf,
  manifestOf,
  newFile,
  newPath,
  run,
  runJson,
  shardHashes,
} from '../support/index.js';
import { FLAGS, faultsOf, fens, plan } from '../support/split-plan.js';

let scripted;
beforeAll(async () => {
  scripted = await label(plan, [...FAKE, ...FLAGS]);
});

it('labels only the rows of the lost shards, and gives the same bytes', async () => {
  const [folder, log] = [copyOf(scripted), newPath('log')];
  const [train, kept, damaged] = manifestOf(folder).shards.map(({ file }) => join(folder, file));
  for (const path of [train, join(folder, 'rejected.jsonl')]) rmSync(path);
  writeFileSync(damaged, readFileSync(damaged).fill(0, 100, 110));
  const keptAt = statSync(kept).mtimeMs;
  expect((await run(['verify', folder], { code: 1 })).stdout).toMatch(
    /is missing[\s\S]*is damaged[\s\S]*gen-policy repair/,
  );
  expect((await run(['--input-plan', plan, '--output', folder, ...FAKE], { code: 1 })).stderr).toMatch(
    /gen-policy repair/,
  );
  await run(['repair', folder, '--input-plan', newFile('other.fen', fens), ...FAKE], { code: 2 });
  await run(['repair', folder, '--input-plan', plan, ...FAKE], { fake: { log } });
  expect([linesOf(log).length, statSync(kept).mtimeMs]).toEqual([20, keptAt]);
  expect([shardHashes(folder), manifestOf(folder)]).toEqual([shardHashes(scripted), manifestOf(scripted)]);
});

it('keeps an edited card when it remakes the list of rejected rows', async () => {
  const folder = copyOf(scripted);
  appendFileSync(join(folder, 'README.md'), 'My own words.');
  rmSync(join(folder, 'rejected.jsonl'));
  expect(await runJson(['repair', folder, '--input-plan', plan])).toMatchObject({ remade: ['rejected.jsonl'] });
  expect(cardOf(folder)).toContain('My own words.');
  expect(await faultsOf(folder)).toBe('');
});

it('deletes nothing through a linked .work', async () => {
  const [folder, precious] = [copyOf(scripted), newFile('precious', 'mine')];
  symlinkSync(join(precious, '..'), join(folder, '.work'));
  expect((await run(['repair', folder, '--input-plan', plan], { code: 2 })).stderr).toMatch(/is a link/);
  expect(existsSync(precious)).toBe(true);
});

it('records another engine truthfully', async () => {
  const folder = copyOf(scripted);
  rmSync(join(folder, manifestOf(folder).shards[1].file));
  const args = ['repair', folder, '--input-plan', plan, ...FAKE];
  await run(args, { code: 2, fake: { salt: 1 } });
  await run([...args, '--allow-engine-change'], { fake: { salt: 1 } });
  expect(manifestOf(folder).engine_builds.map((build) => build.rows)).toEqual([21, 10]);
  expect(await faultsOf(folder)).toBe('');
});

it('saves an edited card that it has to replace', async () => {
  const folder = copyOf(scripted);
  appendFileSync(join(folder, 'README.md'), 'My own words.');
  rmSync(join(folder, manifestOf(folder).shards[1].file));
  const { stderr } = await run(['repair', folder, '--input-plan', plan, ...FAKE, '--allow-engine-change'], {
    fake: { salt: 1 },
  });
  expect(readFileSync(join(folder, /kept as (\S+)\./.exec(stderr)[1]), 'utf8')).toContain('My own words.');
  expect(await faultsOf(folder)).toBe('');
});
