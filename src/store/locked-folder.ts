// Locks an output folder, so that it has one writer, and cleans up after that writer.

import { lstatSync } from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobContext } from '../context.js';
import { hasCode, InputError } from '../errors.js';
import { type Content, TEMPORARY_FILE, type Written, writeDurably } from '../io/durable.js';
import { listIfPresent, statIfPresent } from '../io/files.js';
import { assertHeld, type Claim, LOCK_FILE, Lock } from '../io/lock.js';
import { quote } from '../text.js';
import { WORK_FOLDER } from './manifest.js';
import { whyUnfinished } from './open.js';

/** What operating systems and git put into folders that are otherwise empty. */
const CLUTTER = /^(\.DS_Store|\.gitkeep|\.gitignore|\.gitattributes|\.git|Thumbs\.db|lost\+found)$/;

/** An output folder under our lock. */
export interface LockedFolder {
  folder: string;
  /** Its `.work/`, for all that is not yet part of the output. */
  work: string;
  claim: Claim;
}

/** Writes a file durably. It is in the work folder until it is whole, and nothing is written once the lock is lost. */
export function writeLocked({ work, claim }: LockedFolder, path: string, content: Content): Promise<Written> {
  return writeDurably(path, content, { scratch: work, guard: () => assertHeld(claim) });
}

/** Refuses a folder with other people's files. One with `marker` in its work folder was begun by us, and passes. */
export async function refuseForeignFolder(folder: string, marker: string): Promise<void> {
  if (statIfPresent(folder)?.isDirectory() === false)
    throw new InputError(`${folder} is a file. Choose another --output.`);
  const work = await listIfPresent(join(folder, WORK_FOLDER));
  if (work.includes(marker)) return;
  const foreign = [
    ...(await listIfPresent(folder)).filter((name) => name !== WORK_FOLDER && !CLUTTER.test(name)),
    ...work
      .filter((name) => !LOCK_FILE.test(name) && !TEMPORARY_FILE.test(name))
      .map((name) => `${WORK_FOLDER}/${name}`),
  ];
  if (foreign[0] === undefined) return;
  const unfinished = whyUnfinished(folder);
  throw new InputError(
    `${folder} is not empty: it holds ${quote(foreign[0])}, which this command did not write and will not overwrite. ` +
      `Choose a new or empty --output.${unfinished ? `\n${unfinished}` : ''}`,
  );
}

/** Removes all of `.work/` but the lock. */
export async function clearWork({ work, claim }: LockedFolder, keep: string[] = []): Promise<void> {
  assertHeld(claim);
  for (const name of await listIfPresent(work)) {
    if (!LOCK_FILE.test(name) && !keep.includes(name)) await rm(join(work, name), { recursive: true, force: true });
  }
}

export async function removeIfEmpty(folder: string): Promise<void> {
  try {
    await rmdir(folder);
  } catch (error) {
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST', 'ENOENT', 'EBUSY')) throw error;
  }
}

/** Runs `job` as the folder's only writer. Its signal also aborts if the lock is lost. */
export async function withLockedFolder<T>(
  folder: string,
  context: JobContext,
  job: (locked: LockedFolder, context: JobContext) => Promise<T>,
): Promise<T> {
  const work = join(folder, WORK_FOLDER);
  const isNew = !statIfPresent(folder);
  // We delete and replace files in these, and a downloaded folder could point them anywhere.
  for (const path of statIfPresent(folder)?.isDirectory() ? [work, join(folder, 'data')] : []) {
    if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink())
      throw new InputError(`${path} is a link. Replace it with a real folder.`);
  }
  const lock = await Lock.acquire(work, context);
  try {
    for (const name of await listIfPresent(work))
      if (TEMPORARY_FILE.test(name)) await rm(join(work, name), { force: true });
    return await job(
      { folder, work, claim: lock.claim },
      { ...context, signal: AbortSignal.any([context.signal, lock.signal]) },
    );
  } catch (error) {
    // If we lost the lock, report that instead: the new owner deletes our temporary files, which causes other errors.
    assertHeld(lock.claim);
    throw error;
  } finally {
    await lock.release();
    await removeIfEmpty(work);
    if (isNew) await removeIfEmpty(folder);
  }
}

/** Removes the work folder of a complete output, which a kill during the clean-up can leave. */
export async function removeLeftoverWork(folder: string, context: JobContext): Promise<void> {
  if (statIfPresent(join(folder, WORK_FOLDER))) await withLockedFolder(folder, context, (locked) => clearWork(locked));
}
