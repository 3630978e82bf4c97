import { readFileSync } from 'node:fs';

const ROOT = new URL('../../', import.meta.url);

/** A compiled module, for threads and child processes, which cannot load TypeScript. */
export function compiledUrl(path: string): URL {
  return new URL(`dist/${path}`, ROOT);
}

const { version } = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8')) as { version: string };

export const GENERATOR = { name: 'gen-policy', version } as const;
