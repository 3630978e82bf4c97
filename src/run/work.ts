import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { readIfPresent } from '../io/files.js';
import { seal, unseal } from '../io/hash.js';
import type { PlanCheck } from '../plan/check.js';
import type { RowRange } from '../plan-row.js';
import { guarded, type LockedFolder } from '../store/folder.js';
import { Checkpoints } from './checkpoint.js';
import { identityDifferences, type RunIdentity, refuseDifferences, runKey } from './identity.js';

/** Its presence marks a folder as an unfinished run of ours. */
export const RUN_FILE = 'run.json';
const FINDINGS_FILE = 'plan-check.json';
const WORK_VERSION = 1;

type RunRecord = RunIdentity & { version: number };
type SavedFindings = Omit<PlanCheck, 'marks'> & { run: string; marks: string };

/** Refuses a folder that was begun with another plan or recipe. True if it was begun with this one. */
export async function isResumable(folder: string, work: string, identity: RunIdentity): Promise<boolean> {
  const record = unseal<RunRecord>((await readIfPresent(join(work, RUN_FILE))) ?? '');
  if (!record) return false;
  if (record.version > WORK_VERSION)
    throw new InputError(`${folder} was begun by a newer gen-policy. Upgrade to continue.`);
  refuseDifferences(folder, identityDifferences(record, identity));
  return true;
}

export function checkpointsOf(work: string, identity: RunIdentity): Checkpoints {
  return new Checkpoints(join(work, 'checkpoints'), runKey(identity));
}

export async function loadFindings(work: string, identity: RunIdentity): Promise<PlanCheck | undefined> {
  const saved = unseal<SavedFindings>((await readIfPresent(join(work, FINDINGS_FILE))) ?? '');
  if (saved?.run !== runKey(identity)) return undefined;
  return { ...saved, marks: gunzipSync(Buffer.from(saved.marks, 'base64')) };
}

/** Records what the run is, before any label is saved under it. */
export async function beginRun(locked: LockedFolder, identity: RunIdentity, findings: PlanCheck): Promise<void> {
  const record: RunRecord = { version: WORK_VERSION, ...identity };
  const marks = gzipSync(findings.marks, { level: 1 }).toString('base64');
  const saved: SavedFindings = { ...findings, run: runKey(identity), marks };
  await writeDurably(join(locked.work, RUN_FILE), seal(record), guarded(locked));
  await writeDurably(join(locked.work, FINDINGS_FILE), seal(saved), guarded(locked));
  await makeFolder(checkpointsOf(locked.work, identity).folder);
}

/** Lists the sound checkpoints, and reports and removes the others. Only the newest are read in full, unless asked. */
export async function auditCheckpoints(
  locked: LockedFolder,
  checkpoints: Checkpoints,
  thoroughRows: number,
  { log, signal }: JobContext,
): Promise<RowRange[]> {
  const ranges = await checkpoints.list();
  const thoroughFrom = (ranges.at(-1)?.end ?? 0) - thoroughRows;
  const sound: RowRange[] = [];
  for (const [index, range] of ranges.entries()) {
    // Lets signals and heartbeats through.
    if (index % 256 === 255) await new Promise(setImmediate);
    signal.throwIfAborted();
    const overlaps = range.first < (sound.at(-1)?.end ?? 0);
    if (checkpoints.isSound(range, range.end > thoroughFrom) && !overlaps) {
      sound.push(range);
      continue;
    }
    const path = checkpoints.pathOf(range);
    log.warn(`the checkpoint ${path} is damaged; rows ${range.first} to ${range.end - 1} will be labelled again.`);
    guarded(locked).guard?.();
    await rm(path, { force: true });
  }
  return sound;
}
