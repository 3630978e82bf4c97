import { lstatSync } from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobContext } from '../context.js';
import { hasCode, InputError } from '../errors.js';
import { makeFolder, TEMPORARY_FILE, type WriteOptions } from '../io/durable.js';
import { listIfPresent, statIfPresent } from '../io/files.js';
import { assertHeld, type Claim, LOCK_FILE, Lock } from '../io/lock.js';
import { quote } from '../text.js';
import { WORK_FOLDER } from './manifest.js';

/** What operating systems and git put into folders that are otherwise empty. */
const CLUTTER = /^(\.DS_Store|\.gitkeep|\.gitignore|\.gitattributes|\.git|Thumbs\.db|lost\+found)$/;

/** An output folder under our lock. */
export interface LockedFolder {
  folder: string;
  work: string;
  claim: Claim;
}

/** Unfinished files stay in `.work/`, and nothing is written once the lock is lost. */
export function guarded({ work, claim }: LockedFolder): WriteOptions {
  return { scratch: work, guard: () => assertHeld(claim) };
}

/** Passes a folder that is missing, empty, or ours by the given file in its `.work/`. */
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
  throw new InputError(
    `${folder} is not empty: it holds ${quote(foreign[0])}, which this command did not write and will not overwrite. ` +
      'Choose a new or empty --output.',
  );
}

/** Removes all of `.work/` but the lock. */
export async function clearWork({ work, claim }: LockedFolder, keep: string[] = []): Promise<void> {
  assertHeld(claim);
  for (const name of await listIfPresent(work)) {
    if (!LOCK_FILE.test(name) && !keep.includes(name)) await rm(join(work, name), { recursive: true, force: true });
  }
}

async function removeIfEmpty(folder: string): Promise<void> {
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
  await makeFolder(work);
  const lock = await Lock.acquire(work, context);
  try {
    for (const name of await listIfPresent(work))
      if (TEMPORARY_FILE.test(name)) await rm(join(work, name), { force: true });
    return await job(
      { folder, work, claim: lock.claim },
      { ...context, signal: AbortSignal.any([context.signal, lock.signal]) },
    );
  } catch (error) {
    // Whatever failed, a lost lock is the cause to report: the new owner removes our unfinished files.
    assertHeld(lock.claim);
    throw error;
  } finally {
    await lock.release();
    await removeIfEmpty(work);
    if (isNew) await removeIfEmpty(folder);
  }
}
