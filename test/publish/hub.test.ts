import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { planCommits } from '../../src/publish/files.js';
import { hubSettings } from '../../src/publish/settings.js';
import { newFile, newPath } from '../support/index.js';

it('finds the token where the Python client does', async () => {
  const HF_HOME = newPath();
  mkdirSync(HF_HOME);
  writeFileSync(join(HF_HOME, 'token'), 'home\n');
  const layers = [
    { HF_HOME },
    { HF_TOKEN_PATH: newFile('t', 'path') },
    { HUGGING_FACE_HUB_TOKEN: 'old' },
    { HF_TOKEN: 'new' },
  ];
  const found = await Promise.all(layers.map((_, top) => hubSettings(Object.assign({}, ...layers.slice(0, top + 1)))));
  expect(found.map(({ token }) => token)).toEqual(['home', 'path', 'old', 'new']);
});

it('keeps every commit within the limit when hundreds of shards are stale', () => {
  const stale = Array.from({ length: 250 }, (_, n) => [
    `data/train-${String(n).padStart(5, '0')}-of-00250.parquet`,
    'x',
  ]);
  const commits = planCommits(
    ['README.md', 'manifest.json'].map((path) => ({ path, hashes: ['new'] })),
    new Map(stale),
  );
  expect(commits.map(({ add, remove }) => add.length + remove.length)).toEqual([50, 50, 50, 2, 100]);
});
