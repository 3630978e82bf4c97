import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { generatedFiles } from '../../scripts/generate.js';
import { DOWNLOAD_HINT } from '../../src/engine/locate.js';
import { ROOT, tableOf } from '../support/index.js';

const read = (name) => readFileSync(join(ROOT, name), 'utf8');
const pages = [
  'README.md',
  'CHANGELOG.md',
  ...['docs', 'models'].flatMap((folder) =>
    readdirSync(join(ROOT, folder))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `${folder}/${name}`),
  ),
];

it('has a schema, field tables and an option reference that match the source (npm run generate)', async () => {
  for (const [name, text] of Object.entries(await generatedFiles())) expect(read(name), name).toBe(text);
});

/** As GitHub makes them. */
const anchorsOf = (page) =>
  Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('links only to files and headings that exist', () => {
  const links = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)/g), ([, file, anchor]) => [
      file ? join(dirname(page), file) : page,
      anchor,
    ]),
  );
  expect(links.length).toBeGreaterThan(10);
  for (const [file, anchor] of links) {
    expect(() => read(file), file).not.toThrow();
    if (anchor) expect(anchorsOf(file), file).toContain(anchor);
  }
});

it('names only source files that exist on the page for developers', () => {
  const files = Array.from(read('docs/developing.md').matchAll(/`((?!src\/|test\/)[\w/-]+\.ts)`/g), ([, file]) => file);
  expect(files.length).toBeGreaterThan(20);
  for (const file of files) expect(() => read(`src/${file}`), file).not.toThrow();
});

it('ships a varied sample plan with all three splits', async () => {
  const rows = await tableOf(join(ROOT, 'plans/sample.parquet'));
  const distinct = (column) => new Set(rows.map((row) => row[column])).size;
  expect(['fen', 'split', 'phase'].map(distinct)).toEqual([1000, 3, 3]);
});

it('names only pages that exist in its messages and comments', () => {
  const sources = ['src', 'python/gen_policy'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((name) => /\.(ts|py)$/.test(name))
      .map((name) => read(`${folder}/${name}`)),
  );
  const named = sources.join('').match(/docs\/[\w-]+\.md/g);
  expect(named.length).toBeGreaterThan(5);
  expect(pages).toEqual(expect.arrayContaining(named));
});

it('has shell examples only on the pages that guides.test.ts runs', () => {
  expect(pages.filter((page) => read(page).includes('```sh'))).toEqual([
    'README.md',
    ...['long-runs', 'make-a-dataset', 'rate-and-play', 'train-a-student'].map((name) => `docs/${name}.md`),
  ]);
});

it("agrees with lichess-bot's defaults, Lichess's figures and Stockfish's download", () => {
  expect(read('docs/players.md')).toMatch(/exec gen-policy uci .* "\$@"\n.*offer_draw_enabled: false/s);
  expect(read('docs/measures.md')).toMatch(/Lichess.*1,000 cp.*15 points/s);
  expect(read('docs/recipe.md')).toContain(/stockfish-linux[\w-]+/.exec(DOWNLOAD_HINT)[0]);
});
