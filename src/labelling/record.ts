// The record of a run in its work folder: which plan and recipe it has, so that it is never continued with others.

import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { InputError } from '../errors.js';
import { makeFolder } from '../io/durable.js';
import { readIfPresent } from '../io/files.js';
import { seal, sha256, unseal } from '../io/hash.js';
import type { PlanCheck } from '../plan/check.js';
import { recipeDifferences } from '../recipe/recipe.js';
import { type LockedFolder, writeLocked } from '../store/locked-folder.js';
import { type DatasetFields, WORK_FOLDER } from '../store/manifest.js';
import { plural, printable } from '../text.js';
import { Checkpoints } from './checkpoint.js';

/** What must stay the same for a run to continue. */
export type RunIdentity = Pick<
  DatasetFields,
  'input_plan' | 'plan_reader' | 'game_column' | 'holdout' | 'sampling' | 'recipe' | 'splitting' | 'part'
>;

/** The plan's name is left out: a plan may be moved or renamed. */
export function runKey({ input_plan, recipe, splitting, part }: RunIdentity): string {
  return sha256(
    JSON.stringify([input_plan.sha256, recipe, splitting.splits, splitting.split_seed, part?.first_row, part?.end_row]),
  );
}

export function identityDifferences(before: RunIdentity, now: RunIdentity): string[] {
  const planOf = ({ input_plan: plan }: RunIdentity): string =>
    `${printable(plan.file)} (${plural(plan.rows, 'row')}, SHA-256 ${plan.sha256.slice(0, 12)})`;
  const sliceOf = ({ part }: RunIdentity): string => (part ? `${part.index}/${part.count}` : 'not given');
  const changed = (what: string, was: unknown, is: unknown): string[] =>
    String(was) === String(is) ? [] : [`${what} was ${was}, now ${is}`];
  return [
    ...(before.input_plan.sha256 === now.input_plan.sha256
      ? []
      : [`the plan was ${planOf(before)}, now ${planOf(now)}`]),
    ...recipeDifferences(before.recipe, now.recipe),
    ...changed('--part', sliceOf(before), sliceOf(now)),
    ...changed('--splits', before.splitting.splits, now.splitting.splits),
    ...changed('--split-seed', before.splitting.split_seed, now.splitting.split_seed),
  ];
}

export function refuseDifferences(folder: string, differences: string[]): void {
  if (!differences.length) return;
  throw new InputError(
    `${folder} holds labels from another plan or recipe:\n${differences.map((line) => `  ${line}`).join('\n')}\n` +
      'Use the earlier settings, or choose another --output.',
  );
}

/** Its presence marks a folder as an unfinished run of ours. */
export const RUN_FILE = 'run.json';
const CHECK_FILE = 'plan-check.json';
/** Raise it when plans are read differently. `migrate.ts` then rewrites the runs that were begun before. */
export const WORK_VERSION = 3;

/** A command line, and the folder that it was typed in. */
export interface TypedCommand {
  text: string;
  cwd: string;
}

/** The command and the count are for `status`. Version 1 has neither. */
export type RunRecord = RunIdentity & { version: number; command?: TypedCommand; invalidRows?: number };
type SavedCheck = Omit<PlanCheck, 'marks'> & { run: string; marks: string };

/** Of the run that was begun in this folder, if any. */
export async function loadRunRecord(folder: string): Promise<RunRecord | undefined> {
  return unseal<RunRecord>((await readIfPresent(join(folder, WORK_FOLDER, RUN_FILE))) ?? '');
}

/** As `loadRunRecord`, but refuses a run that cannot be continued with this plan and recipe. */
export async function loadRunToContinue(folder: string, identity: RunIdentity): Promise<RunRecord | undefined> {
  const record = await loadRunRecord(folder);
  if (!record) return undefined;
  if (record.version > WORK_VERSION)
    throw new InputError(`${folder} was begun by a newer gen-policy. Upgrade to continue.`);
  refuseDifferences(folder, identityDifferences(record, identity));
  return record;
}

export function checkpointsOf(folder: string, identity: RunIdentity): Checkpoints {
  return new Checkpoints(join(folder, WORK_FOLDER, 'checkpoints'), runKey(identity));
}

/** Undefined if the plan must be checked again. */
export async function loadPlanCheck(folder: string, record: RunRecord): Promise<PlanCheck | undefined> {
  if (record.version < WORK_VERSION) return undefined;
  const saved = unseal<SavedCheck>((await readIfPresent(join(folder, WORK_FOLDER, CHECK_FILE))) ?? '');
  if (saved?.run !== runKey(record)) return undefined;
  return { ...saved, marks: gunzipSync(Buffer.from(saved.marks, 'base64')) };
}

/** Call this before any label is saved. */
export async function recordRun(
  locked: LockedFolder,
  identity: RunIdentity,
  check: PlanCheck,
  command: TypedCommand,
): Promise<void> {
  const record: RunRecord = { version: WORK_VERSION, ...identity, command, invalidRows: check.invalidRows };
  const marks = gzipSync(check.marks, { level: 1 }).toString('base64');
  const saved: SavedCheck = { ...check, run: runKey(identity), marks };
  await writeLocked(locked, join(locked.work, RUN_FILE), seal(record));
  await writeLocked(locked, join(locked.work, CHECK_FILE), seal(saved));
  await makeFolder(checkpointsOf(locked.folder, identity).folder);
}
