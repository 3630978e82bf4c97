// The layers of src/, and the check that imports point down them and form no cycle. `npm run lint` runs it.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** From the top. Folders of one layer do not import each other. A nested folder belongs to the one that it is in. */
export const LAYERS = [
  { 'index.ts': 'What the package exports' },
  {
    'cli/': 'One file per command; the only place for arguments, signals, printing and exit codes',
    'library.ts': 'The exported functions',
  },
  {
    'sampling/': '`plan`: games to a plan',
    'labelling/': 'A plan to a dataset: the run, its checkpoints and the cache',
    'cluster/': 'Parts, `merge`, and the queue',
    'integrity/': '`verify`, `repair` and `status`',
    'inspect/': '`show`, `stats`, `report`, and `calibrate` of a dataset',
    'curate/': '`select` and `retarget`',
    'export/': "`export` to Parquet and to trainers' own records, and `tokenize`",
    'publish/': 'Uploading to the Hub',
    'evaluate/': '`evaluate` and `audit`, with the measures',
    'match/': 'Matches and Elo',
    'uci-server/': '`uci`: being an engine',
    'rating/': '`rate`, `play`, the rating map, and `calibrate` of a model',
  },
  { 'players/': 'What chooses moves: models and their search, engines, the teacher and bots' },
  {
    'teacher/': 'The searches that make a label, and the threads that run them',
    'games/': 'Reading and filtering games',
  },
  { 'plan/': 'Reading and checking plans' },
  { 'dataset/': 'The row, reading and writing shards, the card' },
  { 'store/': 'Output folders: manifests, locking, completing' },
  { 'splits/': 'What is held out' },
  {
    'recipe/': 'What a label is, its settings, and the policy formula',
    'engine/': 'Finding an engine, talking to it, and the pool of its processes',
    'page/': 'What all web pages share',
  },
  { 'chess/': 'Positions, moves and scores, all pure', 'io/': 'Files, text, locks, Parquet, threads' },
  { '*.ts': 'Errors, progress, and helpers for numbers and text' },
];

/** The only files of a feature that another may import. */
const SHARED = [
  'labelling/cache.ts',
  'labelling/checkpoint.ts',
  'labelling/label-rows.ts',
  'labelling/record.ts',
  'labelling/start.ts',

  'evaluate/cases.ts',
  'evaluate/measures.ts',
  'evaluate/predictors.ts',
  'evaluate/target.ts',
];

const DEPTHS = new Map(LAYERS.flatMap((layer, depth) => Object.keys(layer).map((name) => [name, depth])));

/** Static, dynamic and type-only imports, and re-exports. */
const IMPORT = /\b(?:from|import)\s*\(?\s*['"`](\.[^'"`]*|gen-policy)['"`]/g;
/** The module of a thread or a process, which is named from the root. */
const COMPILED = /'([a-z][\w-]*\/[\w/-]*(?:thread|host)\.js)'/g;

const topOf = (file) => (file.includes('/') || DEPTHS.has(file) ? file.replace(/\/.*/, '/') : '*.ts');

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
      const descent = DEPTHS.get(topOf(target)) - DEPTHS.get(top);
      if (topOf(target) === top || descent > 0 || (descent === 0 && SHARED.includes(target))) continue;
      faults.push(`${file} imports ${target}, which is not in a lower layer`);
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
