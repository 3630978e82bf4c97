// Checks the files of an output folder against its manifest.

import { realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { InputError } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { type DatasetManifest, isDataset, type Manifest, REJECTED_FILE } from './manifest.js';

interface ListedFile {
  /** Relative to the folder. */
  file: string;
  bytes?: number;
  sha256?: string;
}

export function rejectedFileOf({ rejected_sha256 = '' }: DatasetManifest): ListedFile {
  return { file: REJECTED_FILE, sha256: rejected_sha256 };
}

/** Every file whose hash the manifest holds. */
export function listedFiles(manifest: Manifest): ListedFile[] {
  const shards = 'shards' in manifest ? manifest.shards : [];
  if (isDataset(manifest) && manifest.rejected_rows) return [...shards, rejectedFileOf(manifest)];
  return 'files' in manifest ? [...shards, ...manifest.files] : shards;
}

/** Hugging Face's cache keeps a snapshot as links to files named by their hashes. */
const CACHE_BLOB = /^(\.\.\/){2}blobs\/[0-9a-f]{40,64}$/;

/** Why a file that the manifest names cannot be trusted, if it cannot. */
export async function fileFault(
  folder: string,
  { file, bytes, sha256 }: ListedFile,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const path = join(folder, file);
  const stats = statIfPresent(path);
  if (!stats?.isFile()) return 'is missing';
  const target = relative(realpathSync(folder), realpathSync(path)).replaceAll(sep, '/');
  if (target.startsWith('../') && !CACHE_BLOB.test(target)) return 'is a link to a file outside the dataset';
  if (bytes !== undefined && stats.size !== bytes) return `is damaged: it has ${stats.size} bytes, not ${bytes}`;
  if (sha256 === undefined || (await sha256OfFile(path, signal)) === sha256) return undefined;
  return "is damaged: its SHA-256 differs from the manifest's";
}

/** The fault of each listed file that has one, by the file's name. */
export async function damagedFiles(
  folder: string,
  manifest: Manifest,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const faults = new Map<string, string>();
  for (const listed of listedFiles(manifest)) {
    const fault = await fileFault(folder, listed, signal);
    if (fault) faults.set(listed.file, fault);
  }
  return faults;
}

/** The path of a dataset's file, once it is known to hold what the manifest says. */
export async function checkedPath(folder: string, listed: ListedFile): Promise<string> {
  const path = join(folder, listed.file);
  const fault = await fileFault(folder, listed);
  if (fault) throw new InputError(`${path} ${fault}. Remake it with \`gen-policy repair DIR --input-plan PLAN\`.`);
  return path;
}
