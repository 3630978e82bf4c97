// Fills an output folder of any kind: shards first, then the card, and the manifest last.

import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { type Content, makeFolder, syncFolder } from '../io/durable.js';
import { listIfPresent, readIfPresent, statIfPresent } from '../io/files.js';
import { assertHeld } from '../io/lock.js';
import {
  clearWork,
  type LockedFolder,
  refuseForeignFolder,
  removeIfEmpty,
  removeLeftoverWork,
  withLockedFolder,
  writeLocked,
} from './locked-folder.js';
import {
  CARD_FILE,
  type FileRecord,
  KINDS,
  type Manifest,
  manifestText,
  REJECTED_FILE,
  SHARD_FILE,
  TOKEN_FILE,
  VOCABULARY_FILE,
  WORK_FOLDER,
} from './manifest.js';
import { manifestFileIn } from './open.js';

/** In the work folder, it says that `writeNewFolder` began this folder, and so may overwrite its files. */
const MARKER = 'derived';

/** A whole shard that lies in the work folder, and the name that it is to get. */
interface Placement {
  path: string;
  file: string;
}

/** Removes what an interrupted command left, which may have been another command, or had another source. */
async function removePartialOutput(locked: LockedFolder): Promise<void> {
  const { folder } = locked;
  await removeShards(locked);
  await removeIfEmpty(join(folder, 'data'));
  const isOurCard = (await readIfPresent(join(folder, CARD_FILE)))?.includes('\n- gen-policy\n');
  const ours = [REJECTED_FILE, VOCABULARY_FILE, ...(isOurCard ? [CARD_FILE] : [])];
  for (const name of await listIfPresent(folder))
    if (ours.includes(name) || TOKEN_FILE.test(name)) await rm(join(folder, name));
}

/** Runs a job that fills a new folder in one go. Run again after an interruption, it starts over. */
export async function writeNewFolder<T>(
  output: string,
  outer: JobContext,
  write: (locked: LockedFolder, context: JobContext) => Promise<T>,
): Promise<T> {
  const refuseComplete = (): void => {
    if (manifestFileIn(output))
      throw new InputError(`${output} already holds a dataset. Choose a new or empty --output.`);
  };
  // A kill just after the manifest was written leaves the work folder.
  if (manifestFileIn(output) && statIfPresent(join(output, WORK_FOLDER, MARKER)))
    await removeLeftoverWork(output, outer);
  refuseComplete();
  await refuseForeignFolder(output, MARKER);
  return withLockedFolder(output, outer, async (locked, context) => {
    // Another command may have completed it while we waited for the lock.
    refuseComplete();
    await clearWork(locked, [MARKER]);
    await removePartialOutput(locked);
    await writeLocked(locked, join(locked.work, MARKER), '');
    try {
      const result = await write(locked, context);
      await clearWork(locked);
      return result;
    } catch (error) {
      // If we left partial output, keep the marker, so that a rerun knows it may overwrite those files.
      const hasFiles = (await listIfPresent(output)).some((name) => !name.startsWith('.'));
      await clearWork(locked, hasFiles ? [MARKER] : []);
      throw error;
    }
  });
}

/** Where the shard with this number waits until the folder is completed. */
export const pendingPath = ({ work }: LockedFolder, number: number): string => join(work, `${number}.shard`);

/** Writes a file other than a shard, and returns its entry for the manifest. */
export async function writeListedFile(locked: LockedFolder, file: string, content: Content): Promise<FileRecord> {
  return { file, ...(await writeLocked(locked, join(locked.folder, file), content)) };
}

/** Gives each shard its `file`, numbered within its split. The shards of a split must be next to each other. */
export function nameShards<T extends { split: string }>(shards: readonly T[]): (T & { file: string })[] {
  const padded = (number: number): string => String(number).padStart(5, '0');
  return [...new Set(shards.map(({ split }) => split))].flatMap((split) => {
    const own = shards.filter((shard) => shard.split === split);
    return own.map((shard, index) => ({
      ...shard,
      file: `data/${split}-${padded(index)}-of-${padded(own.length)}.parquet`,
    }));
  });
}

export async function placeShards({ folder, claim }: LockedFolder, shards: readonly Placement[]): Promise<void> {
  assertHeld(claim);
  await makeFolder(join(folder, 'data'));
  for (const { path, file } of shards) await rename(path, join(folder, file));
  await syncFolder(join(folder, 'data'));
}

/** An interrupted attempt may have placed shards under other numbers, and they would load as data. */
async function removeShards({ folder, claim }: LockedFolder): Promise<void> {
  assertHeld(claim);
  for (const name of await listIfPresent(join(folder, 'data'))) {
    if (SHARD_FILE.test(`data/${name}`)) await rm(join(folder, 'data', name));
  }
}

/** The manifest is written last, so its presence says that all that it names is on disk. */
export async function completeFolder(
  locked: LockedFolder,
  manifest: Manifest,
  { shards, card }: { shards?: readonly Placement[]; card?: string } = {},
): Promise<void> {
  const text = manifestText(manifest);
  if (shards) {
    await removeShards(locked);
    await placeShards(locked, shards);
  }
  if (card) await writeListedFile(locked, CARD_FILE, card);
  await writeListedFile(locked, KINDS[manifest.kind].file, text);
}
