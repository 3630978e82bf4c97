import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { generatedFiles } from '../../scripts/generate.js';
import { DOWNLOAD_HINT } from '../../src/engine/locate.js';
import { writeDurably } from '../../src/io/durable.js';
import { STRING } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { newPath, pgnOf, positions, ROOT, randomGame, run, tableOf } from '../support/index.js';
import { runScript } from '../support/script.js';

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

it('names only source files that exist on the pages for developers', () => {
  const files = Array.from(
    (read('docs/architecture.md') + read('docs/developing.md')).matchAll(/`((?!src\/|test\/)[\w/-]+\.ts)`/g),
    ([, file]) => file,
  );
  expect(files.length).toBeGreaterThan(20);
  for (const file of files) expect(() => read(`src/${file}`), file).not.toThrow();
});

it('ships a varied sample plan with all three splits', async () => {
  const rows = await tableOf(join(ROOT, 'plans/sample.parquet'));
  const distinct = (column) => new Set(rows.map((row) => row[column])).size;
  expect(['fen', 'split', 'phase'].map(distinct)).toEqual([1000, 3, 3]);
});

it('runs every example that is marked `sh` or `js`, on small inputs', async () => {
  const cwd = newPath();
  mkdirSync(join(cwd, 'plans'), { recursive: true });
  writeFileSync(join(cwd, 'games.pgn'), [1, 2, 3, 4].map((seed) => pgnOf(randomGame(seed, 40).sans)).join(''));
  const layout = { columns: [{ name: 'fen', type: STRING }], metadata: {}, cell: (fen) => fen };
  await writeDurably(join(cwd, 'plans/sample.parquet'), encodeParquet(layout, [positions(10)]));
  await run(['--input-plan', 'plans/sample.parquet'], { cwd });
  const examples = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/```sh\n([^`]*)```/g), ([, example]) => example),
  );
  expect(await runScript(examples.join(''), cwd)).toContain('all identical');

  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/gen-policy'));
  writeFileSync(join(cwd, 'example.mjs'), /```js\n([^`]*)```/.exec(read('docs/library.md'))[1]);
  expect(execFileSync(process.execPath, ['example.mjs'], { cwd, encoding: 'utf8' })).toMatch(/^a1a8\n/);
});

it("agrees with lichess-bot's defaults, Lichess's figures and Stockfish's download", () => {
  expect(read('docs/playing.md')).toMatch(/exec gen-policy uci .* "\$@"\n.*offer_draw_enabled: false/s);
  expect(read('docs/measuring.md')).toMatch(/Lichess.*1,000 cp.*15 points/s);
  expect(read('docs/recipe.md')).toContain(/stockfish-linux[\w-]+/.exec(DOWNLOAD_HINT)[0]);
});
