// Looks at files and folders without changing them.

import { accessSync, constants, type Stats, statSync } from 'node:fs';
import { open, readdir, readFile } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { hasCode } from '../errors.js';
import { compareText } from '../text.js';

async function unlessMissing<T>(pending: Promise<T>): Promise<T | undefined> {
  try {
    return await pending;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** For files that other processes own, which may vanish or be closed to us at any moment. */
export function unlessAbsent(read: () => string): string | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'ESTALE')) return undefined;
    throw error;
  }
}

export function readIfPresent(path: string): Promise<string | undefined> {
  return unlessMissing(readFile(path, 'utf8'));
}

export async function listIfPresent(folder: string): Promise<string[]> {
  return (await unlessMissing(readdir(folder))) ?? [];
}

export function statIfPresent(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** Changes whenever a file is rewritten or replaced, so that it need not be hashed again while this stays. */
export function fileStamp(path: string): string | undefined {
  const stats = statIfPresent(path);
  return stats && `${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

/** Sorts `part-2` before `part-10`. */
export function compareNames(a: string, b: string): number {
  const padded = (name: string): string => name.replace(/\d+/g, (digits) => digits.padStart(20, '0'));
  return compareText(padded(a), padded(b)) || compareText(a, b);
}

export const isHidden = (name: string): boolean => name.startsWith('.') || name === '__MACOSX';

/** The files under a folder, relative to it and in a fixed order. Hidden files and folders are left out. */
export async function listFiles(folder: string): Promise<string[]> {
  const files: string[] = [];
  for (const name of (await readdir(folder)).sort(compareNames)) {
    if (isHidden(name)) continue;
    if (statIfPresent(join(folder, name))?.isDirectory()) {
      for (const inner of await listFiles(join(folder, name))) files.push(`${name}/${inner}`);
    } else files.push(name);
  }
  return files;
}

/** Fails now, not after hours of work, if nothing could be written in this folder or the nearest that exists. */
export function assertWritable(folder: string): void {
  let existing = resolve(folder);
  // On Windows even the root may be missing, with its drive.
  while (!statIfPresent(existing) && existing !== dirname(existing)) existing = dirname(existing);
  // With the separator, a file fails as no folder.
  accessSync(join(existing, sep), constants.W_OK);
}

/** By whatever links and spellings they are reached. */
export function isSameFile(a: string, b: string): boolean {
  if (!statIfPresent(a) || !statIfPresent(b)) return false;
  const [first, second] = [statSync(a, { bigint: true }), statSync(b, { bigint: true })];
  return first.dev === second.dev && first.ino === second.ino;
}

/** Tests a file's first bytes. A pipe is not looked at, since that would use up its bytes. */
export async function startsWith(path: string, test: (head: string) => boolean, bytes = 4): Promise<boolean> {
  if (!statIfPresent(path)?.isFile()) return false;
  const file = await open(path, 'r');
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(bytes), 0, bytes, 0);
    return test(buffer.toString('latin1', 0, bytesRead));
  } finally {
    await file.close();
  }
}

/** By content, whatever the name. */
export const isParquet = (path: string): Promise<boolean> => startsWith(path, (head) => head === 'PAR1');
