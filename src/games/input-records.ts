// The names and hashes by which a plan or a manifest says what was read.

import { basename, join, relative, resolve, sep } from 'node:path';
import { sha256OfFile, sha256OfListing } from '../io/hash.js';
import { STDIN } from '../io/text-file.js';
import { addTo } from '../numbers.js';
import type { InputRecord } from '../splits/holdout.js';
import { type DatasetManifest, MANIFEST_FILE } from '../store/manifest.js';
import { type Ancestor, firstSources } from '../store/provenance.js';
import type { SourceFile } from './sources.js';

/** A larger folder is one record, so that a manifest and a card stay short. */
const MOST_LISTED = 100;

const nameOf = (path: string): string => basename(resolve(path));

export async function recordFolder(folder: string): Promise<InputRecord> {
  return { file: nameOf(folder), sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) };
}

export async function recordDataset(folder: string, manifest: DatasetManifest): Promise<Ancestor> {
  return { ...(await recordFolder(folder)), rows: manifest.rows, sources: firstSources(manifest) };
}

/** `files` are those that were found at `given`. Hashing stops at the file that takes their total over `mostBytes`. */
export async function recordFiles(
  given: string,
  files: readonly SourceFile[],
  signal: AbortSignal,
  mostBytes = Infinity,
): Promise<InputRecord[]> {
  const stored = new Map<string, number>();
  for (const { path, member, bytes, pipeSha256 } of files) {
    if (bytes === undefined)
      return [{ file: path === STDIN ? 'standard input' : 'a pipe', sha256: pipeSha256 ?? null }];
    addTo(stored, member?.archive ?? path, bytes);
  }
  const hashed: InputRecord[] = [];
  let total = 0;
  for (const [path, bytes] of stored) {
    total += bytes;
    const file = relative(given, path).replaceAll(sep, '/');
    hashed.push({ file, sha256: total > mostBytes ? null : await sha256OfFile(path, signal) });
  }
  const name = nameOf(given);
  if (hashed.length <= MOST_LISTED)
    return hashed.map((one) => ({ ...one, file: one.file ? `${name}/${one.file}` : name }));
  const whole = hashed.flatMap(({ file, sha256 }) => (sha256 ? { file, sha256 } : []));
  return [{ file: name, sha256: whole.length === hashed.length ? sha256OfListing(whole) : null, files: hashed.length }];
}
