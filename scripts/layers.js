// The layers of src/, and the check that imports point down them and form no cycle. `npm run lint` runs it.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** From the top. Folders of one layer do not import each other. A nested folder belongs to the one that it is in. */
export const LAYERS = [
  { 'index.ts': 'What the package exports' },
  {
    'cli/': 'One file per command; the only place for arguments, signals, printing and exit codes',
    'library/': 'The exported functions',
    'web/': 'Code that runs in a browser, bundled by esbuild',
  },
  {
    'jobs/': 'The work of the commands that the lower layers do not do alone, such as `plan`, `select` and `match`',
    'cluster/': 'The queue, and which part of a job array this is',
    'publish/': 'Uploading to the Hub',
  },
  { 'analysis/': 'Statistics, calibration, the measures of a prediction, Elo, and rating from moves' },
  {
    'players/': 'What chooses moves: models, with their encodings and vocabularies, engines and the teacher',
    'run/': 'Plan to checkpoints to dataset',
    'sampling/': 'Choosing positions from games, lists and self-play',
  },
  { 'labeller/': 'The pool, the cache, and the steps that make one label', 'games/': 'Reading and filtering games' },
  { 'plan/': 'Plan formats, and the check of a whole plan' },
  { 'dataset/': 'Rows, the reader and the writer of shards, the card' },
  { 'store/': 'Output folders of every kind: manifests, locking, completing, hash checks' },
  { 'splits/': 'What is held out: the record, how it is inherited, and the split of every game and player' },
  {
    'recipe/': 'What a label is, its settings, and the policy formula',
    'uci/': 'Talking to an engine; knows nothing of labels',
  },
  { 'chess/': 'Positions, moves and scores, all pure', 'io/': 'Files, text, locks, Parquet, threads' },
  { 'partial.ts': 'The figures of work that ends early' },
  {
    'context.ts': "A job's log, progress and signal",
    'errors.ts': 'Errors that users can act on',
    'numbers.ts': 'Interpolating, clamping and weighted sums',
    'random.ts': 'Seeded randomness',
    'text.ts': 'Numbers and outside text in messages',
  },
];

const DEPTHS = new Map(LAYERS.flatMap((layer, depth) => Object.keys(layer).map((name) => [name, depth])));

/** Static, dynamic and type-only imports, and re-exports. */
const IMPORT = /\b(?:from|import)\s*\(?\s*['"`](\.[^'"`]*|gen-policy)['"`]/g;
/** The module of a thread or a process, which is named from the root. */
const COMPILED = /\bcompiledUrl\(\s*'([^']*\.js)'/g;

const topOf = (file) => file.replace(/\/.*/, '/');

function importsOf(file, text) {
  const resolve = (path) =>
    path === 'gen-policy' ? 'index.js' : posix.join('src', posix.dirname(file), path).replace(/^src\//, '');
  const targets = [
    ...Array.from(text.matchAll(IMPORT), ([, path]) => resolve(path)),
    ...Array.from(text.matchAll(COMPILED), ([, path]) => path),
  ];
  return [...new Set(targets.map((target) => target.replace(/\.js$/, '.ts')))];
}

function* cyclesIn(imports) {
  const done = new Set();
  function* visit(file, path) {
    if (path.includes(file)) yield `import cycle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`;
    else if (!done.has(file)) {
      for (const target of imports.get(file) ?? []) yield* visit(target, [...path, file]);
      done.add(file);
    }
  }
  for (const file of imports.keys()) yield* visit(file, []);
}

/** `sources` gives each file's text by its path within src/. */
export function layerFaults(sources) {
  const imports = new Map(Object.entries(sources).map(([file, text]) => [file, importsOf(file, text)]));
  const faults = [];
  for (const [file, targets] of imports) {
    const top = topOf(file);
    if (!DEPTHS.has(top)) faults.push(`${file}: ${top} is in no layer; add it to scripts/layers.js`);
    for (const target of DEPTHS.has(top) ? targets : []) {
      if (topOf(target) !== top && !(DEPTHS.get(topOf(target)) > DEPTHS.get(top))) {
        faults.push(`${file} imports ${target}, which is not in a lower layer`);
      }
    }
  }
  return [...faults, ...cyclesIn(imports)];
}

export function readSources() {
  const root = fileURLToPath(new URL('../src', import.meta.url));
  const files = readdirSync(root, { recursive: true }).filter((file) => /\.[cm]?[jt]sx?$/.test(file));
  return Object.fromEntries(files.map((file) => [file.replaceAll(sep, '/'), readFileSync(join(root, file), 'utf8')]));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const fault of layerFaults(readSources())) {
    console.error(fault);
    process.exitCode = 1;
  }
}
