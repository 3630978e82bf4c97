import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { KINDS, manifestText } from '../../src/store/manifest.js';
import { openFolder } from '../../src/store/open.js';
import { copyOf, fixture, newPath, run, runJson } from '../support/index.js';

const reversed = (value) =>
  value?.constructor === Object
    ? Object.fromEntries(
        Object.entries(value)
          .reverse()
          .map(([key, item]) => [key, reversed(item)]),
      )
    : value;

describe.each([
  ['dataset', 'dataset', 'data/test-00001-of-00002.parquet'],
  ['part', 'part-1-of-2', 'data/test-00001-of-00002.parquet'],
  ['export', 'export', 'vocab.json'],
  ['tokens', 'tokens', 'train.bin'],
  ['retargeted', 'retargeted', 'data/test-00001-of-00002.parquet'],
])('a folder of the kind %s', (kind, name, listed) => {
  const { file } = KINDS[kind];
  const text = readFileSync(join(fixture(name), file), 'utf8');

  it('opens as that kind, and its manifest is written back whole', async () => {
    const { manifest } = await openFolder(fixture(name));
    expect([manifest.kind, manifestText(manifest)]).toEqual([kind, text]);
  });

  it("verifies whatever the order of its manifest's keys, until a file is damaged", async () => {
    const folder = copyOf(fixture(name));
    writeFileSync(join(folder, file), JSON.stringify(reversed(JSON.parse(text))));
    expect(await runJson(['verify', folder])).toMatchObject({ ok: true });
    appendFileSync(join(folder, listed), 'x');
    expect(await runJson(['verify', folder], { code: 1 })).toMatchObject({ faults: [{ first: listed }] });
  });

  it('is never overwritten, and is damaged once its manifest is cut short', async () => {
    const folder = copyOf(fixture(name));
    const { stderr } = await run(['tokenize', fixture('games.pgn'), '--output', folder], { code: 2 });
    expect(stderr).toMatch(/already holds/);
    writeFileSync(join(folder, file), text.slice(0, -20));
    expect(await openFolder(folder)).toMatchObject({
      state: 'damaged',
      problem: expect.stringContaining('not valid JSON'),
    });
    expect((await run(['stats', folder], { code: 2 })).stderr).toMatch(/not valid JSON/);
  });
});

it.each([
  ['foreign', '{"rows": NaN}'],
  ['foreign', 'null'],
  ['foreign', '{"schema_version": 3, "kind": "export", "tools": [{"name": "gen-policy"}]}'],
  ['damaged', '{"generator": {"version": "9.0.0", "name": "gen-policy"}, "schema_version": 2}'],
])('takes a manifest for %s: %s', async (state, text) => {
  const folder = newPath();
  mkdirSync(folder);
  writeFileSync(join(folder, 'manifest.json'), text);
  expect((await openFolder(folder)).state).toBe(state);
});
