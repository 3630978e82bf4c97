// Replaces some of the compiler's output with bundles: the pages, and whatever starts a process or a thread.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { build } from 'esbuild';

const SOURCES = readdirSync('src', { recursive: true }).map((file) => file.replaceAll(sep, '/'));
const PAGE_FILES = SOURCES.filter((file) => /\/page\/(main\.ts|style\.css|body\.html)$/.test(file));
const THREADS = SOURCES.filter((file) => /[/-]thread\.ts$/.test(file) && !file.startsWith('io/'));
/** These are made of many small modules, which every thread would otherwise load one by one. */
const INLINED = ['@exodus/bytes', 'apache-arrow', 'chessops', 'p-queue', 'zod'];

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const bundleOf = (files, options) =>
  build({
    entryPoints: files.map((file) => `src/${file}`),
    outbase: 'src',
    outdir: 'dist',
    bundle: true,
    metafile: true,
    ...options,
  });

/** The licences of the packages whose code is now in ours. */
function notices(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  return [...packages].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^(licen[cs]e|notice)/i.test(name))
      .map(
        (name) =>
          `==== ${folder.replace(/^.*node_modules\//, '')}: ${name}\n\n${readFileSync(`${folder}/${name}`, 'utf8')}`,
      ),
  );
}

export async function bundle() {
  const external = Object.keys(dependencies).filter((name) => !INLINED.includes(name));
  const forNode = { platform: 'node', format: 'esm', external };
  for (const folder of new Set(PAGE_FILES.map(dirname))) rmSync(`dist/${folder}`, { recursive: true });
  const results = await Promise.all([
    bundleOf(PAGE_FILES, { loader: { '.html': 'copy' }, minify: true }),
    bundleOf(THREADS, forNode),
    // Split, so that a command still loads only its own code.
    bundleOf(['cli/main.ts'], { ...forNode, splitting: true, chunkNames: 'cli/[name]-[hash]' }),
  ]);
  writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices(results).join('\n'));
}
