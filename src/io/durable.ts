// Writes files so that they survive a crash: whole, or by appending records.

import { createHash, randomBytes } from 'node:crypto';
import { closeSync, fdatasyncSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { hasCode, isSystemError } from '../errors.js';
import { fileStamp, listIfPresent } from './files.js';

export type Content = string | Uint8Array | AsyncIterable<string | Uint8Array>;

export interface Written {
  bytes: number;
  sha256: string;
}

export interface WriteOptions {
  /** Throws if writing is no longer allowed. Called before the first byte, and again before the file takes its name. */
  guard?: () => void;
  /** Where the unfinished file lives, if not beside its target. It must be on the same file system. */
  scratch?: string;
  /** Gets the finished file's temporary path. */
  beforeRename?: (path: string) => Promise<void>;
}

export const TEMPORARY_FILE = /^\..*\.[0-9a-f]{12}\.tmp$/;

export async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  try {
    await folder.sync();
  } catch (error) {
    // Some network and FUSE file systems cannot sync a folder.
    if (!hasCode(error, 'EINVAL', 'ENOTSUP')) throw error;
  } finally {
    await folder.close();
  }
}

export async function makeFolder(path: string): Promise<void> {
  const firstMade = await mkdir(path, { recursive: true });
  if (firstMade === undefined) return;
  for (let made = resolve(path); made.length >= resolve(firstMade).length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

async function writeAndSync(path: string, content: Content): Promise<Written> {
  const digest = createHash('sha256');
  let bytes = 0;
  const file = await open(path, 'wx');
  try {
    for await (const chunk of typeof content === 'string' || content instanceof Uint8Array ? [content] : content) {
      await file.writeFile(chunk);
      digest.update(chunk);
      bytes += Buffer.byteLength(chunk);
    }
    await file.sync();
  } finally {
    await file.close();
  }
  return { bytes, sha256: digest.digest('hex') };
}

/** The temporary files of other writers of `path`, each with its stamp. */
async function otherTemporaries(path: string): Promise<[path: string, stamp: string | undefined][]> {
  const isOfPath = (name: string): boolean => TEMPORARY_FILE.test(name) && name.slice(1, -17) === basename(path);
  const others = (await listIfPresent(dirname(path))).filter(isOfPath).map((name) => join(dirname(path), name));
  return others.map((other) => [other, fileStamp(other)]);
}

/** The one way in which a file is written: after any crash, `path` is as it was before or else complete. */
export async function writeDurably(path: string, content: Content, options: WriteOptions = {}): Promise<Written> {
  const temporary = join(options.scratch ?? dirname(path), `.${basename(path)}.${randomBytes(6).toString('hex')}.tmp`);
  options.guard?.();
  // A scratch folder is cleared by whoever locks it.
  const others = options.scratch ? [] : await otherTemporaries(path);
  try {
    const written = await writeAndSync(temporary, content);
    await options.beforeRename?.(temporary);
    options.guard?.();
    await rename(temporary, path);
    await syncFolder(dirname(path));
    // One that has not grown meanwhile was left by a killed writer.
    for (const [other, stamp] of others) if (fileStamp(other) === stamp) await rm(other, { force: true });
    return written;
  } catch (error) {
    await rm(temporary, { force: true });
    if (isSystemError(error) && (error.path ?? temporary) === temporary) error.path = path;
    throw error;
  }
}

/** A kill loses nothing that was written. A power cut loses what was written within this time. */
const SYNC_MS = 5000;

/** A file that grows by whole records. Only its last record can be cut short. */
export class AppendedFile {
  private descriptor: number | undefined;
  private syncedAt = performance.now();

  constructor(readonly path: string) {}

  append(text: string): void {
    try {
      if (this.descriptor === undefined) mkdirSync(dirname(this.path), { recursive: true });
      this.descriptor ??= openSync(this.path, 'a');
      writeFileSync(this.descriptor, text);
      if (performance.now() - this.syncedAt < SYNC_MS) return;
      fdatasyncSync(this.descriptor);
      this.syncedAt = performance.now();
    } catch (error) {
      if (isSystemError(error)) error.path ??= this.path;
      throw error;
    }
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}
