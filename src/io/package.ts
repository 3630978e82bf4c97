import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

/** Found by the package's own name, since bundling moves this code to other depths. */
const PACKAGE_JSON = pathToFileURL(createRequire(import.meta.url).resolve('gen-policy/package.json'));

export const packageUrl = (path: string): URL => new URL(path, PACKAGE_JSON);

/** A built file: a page, or the module of a thread or a process, which cannot load TypeScript. */
export function compiledUrl(path: string): URL {
  return new URL(path, packageUrl('dist/'));
}

const { version } = JSON.parse(readFileSync(PACKAGE_JSON, 'utf8')) as { version: string };

export const GENERATOR = { name: 'gen-policy', version } as const;
