import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { InputError } from '../../errors.js';
import type { Fault } from '../../integrity/leaks.js';
import type { Replay } from '../../integrity/replay.js';
import type { Verification } from '../../integrity/verify.js';
import { statIfPresent } from '../../io/files.js';
import { describeOverlap } from '../../io/spill.js';
import { damagedFiles, listedFiles } from '../../store/check-files.js';
import { type DatasetManifest, isDataset, MANIFEST_FILE, type Manifest } from '../../store/manifest.js';
import { openFolder } from '../../store/open.js';
import { formatCount, formatPercent, plural, printable, shellWord } from '../../text.js';
import { flagsAddedBy, wholeNumber } from '../options/common.js';
import { addEngineOptions, type EngineFlags } from '../options/engine.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

interface VerifyFlags extends CommonFlags, EngineFlags {
  replay?: number;
  seed: number;
}

const describeFault = ({ fault, count, first }: Fault): string =>
  fault.includes(first)
    ? `  ${fault}`
    : `  ${fault}${count > 1 ? ` (${formatCount(count)} times), first` : ''}: ${first}`;

export function describeFaults(
  folder: string,
  manifest: DatasetManifest,
  { faults, damagedShards }: Verification,
): string[] {
  const repair = manifest.selection
    ? 'gen-policy select, as the card describes it'
    : `gen-policy repair ${shellWord(folder)} --input-plan ${shellWord(printable(manifest.input_plan.file))}`;
  return [
    `${folder} has ${plural(faults.length, 'fault')}:`,
    ...faults.map(describeFault),
    ...(faults.some(({ fault }) => fault.startsWith('a player'))
      ? ['`gen-policy select` keeps each player in one split.']
      : []),
    ...(damagedShards.length ? [`Remake only the damaged shards with:\n  ${repair}`] : []),
  ];
}

function describeReplay({ rows, identical, best_move_agreement, top_move_agreement }: Replay): string {
  if (identical === rows) return `Replayed ${plural(rows, 'row')}: all identical.`;
  return (
    `Replayed ${plural(rows, 'row')}: ${formatCount(identical)} identical; agreement on best_move ` +
    `${formatPercent(best_move_agreement)}, on the policy's top move ${formatPercent(top_move_agreement)}.`
  );
}

async function check(
  folder: string,
  manifest: DatasetManifest,
  flags: VerifyFlags,
  context: JobContext,
): Promise<Verification & { replay?: Replay }> {
  const { verifyDataset } = await import('../../integrity/verify.js');
  if (!flags.replay || !manifest.rows) return verifyDataset(folder, manifest, { workers: flags.workers }, context);
  const { verifyWithReplay } = await import('../../integrity/replay.js');
  return verifyWithReplay(folder, manifest, { ...flags, rows: flags.replay }, context);
}

/** For the kinds of folder whose rows we cannot check: the hashes, and then the splits. */
export async function folderFaults(
  folder: string,
  manifest: Exclude<Manifest, DatasetManifest>,
  context: JobContext,
): Promise<Fault[]> {
  context.log.noEffect(['--workers'], 'where only hashes and splits are checked');
  const damaged = await damagedFiles(folder, manifest, context.signal);
  if (damaged.size)
    return Array.from(damaged, ([file, fault]) => ({ fault: `${file} ${fault}`, count: 1, first: file }));
  const { findLeaks } = await import('../../integrity/leaks.js');
  return findLeaks(folder, manifest, context);
}

export function describeFolderFaults(folder: string, faults: Fault[]): string[] {
  return [`${folder} has ${plural(faults.length, 'fault')}:`, ...faults.map(describeFault), 'Make the folder again.'];
}

async function verifyFolder(
  folder: string,
  manifest: Exclude<Manifest, DatasetManifest>,
  flags: VerifyFlags,
  context: JobContext,
): Promise<Output> {
  if (flags.replay)
    throw new InputError(`${folder} holds no scores to replay. Leave out --replay, or give a labelled dataset.`);
  const files = listedFiles(manifest).length;
  const faults = await folderFaults(folder, manifest, context);
  const lines = faults.length
    ? describeFolderFaults(folder, faults)
    : [`${folder} is sound: the hashes of all ${plural(files, 'file')} match, and nothing is in two splits.`];
  return { json: { ok: !faults.length, files, faults }, text: lines.join('\n'), exitCode: faults.length ? 1 : 0 };
}

async function verify(folder: string, flags: VerifyFlags, context: JobContext): Promise<Output> {
  const forEngines = flagsAddedBy(addEngineOptions).filter((flag) => flag !== '--workers');
  if (!flags.replay) context.log.noEffect(['--seed', ...forEngines], 'without --replay');
  const opened = await openFolder(folder);
  if (opened.state !== 'complete') {
    // In a folder that exists, a missing or broken manifest is a fault of the folder, and not bad usage.
    if (!statIfPresent(folder)?.isDirectory()) throw new InputError(opened.problem);
    const faults = [{ fault: opened.problem, count: 1, first: MANIFEST_FILE }];
    return { json: { ok: false, rows: 0, faults }, text: opened.problem, exitCode: 1 };
  }
  const { manifest } = opened;
  if (!isDataset(manifest)) return verifyFolder(folder, manifest, flags, context);
  const verification = await check(folder, manifest, flags, context);
  const { rows, faults, sharedPositions, damagedShards, replay } = verification;
  const lines = [
    ...(faults.length
      ? describeFaults(folder, manifest, verification)
      : [`${folder} is sound: ${plural(rows, 'row')} in ${plural(manifest.shards.length, 'shard')}, no faults.`]),
    `Positions in two splits: ${formatCount(sharedPositions.count)}${sharedPositions.count ? `, ${describeOverlap(sharedPositions)}` : ''}`,
    ...(replay ? [describeReplay(replay)] : []),
    ...(replay && !manifest.deterministic
      ? ['The engines ran with several threads, so differences are expected.']
      : []),
  ];
  const json = {
    ok: !faults.length,
    rows,
    faults,
    damaged_shards: damagedShards,
    shared_positions: sharedPositions.count,
    replay,
  };
  return { json, text: lines.join('\n'), exitCode: faults.length ? 1 : 0 };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'a dataset; of an export or of tokens, only the hashes and the splits are checked')
    .option(
      '--replay <n>',
      'also label this many rows again and compare; only this needs an engine',
      wholeNumber(1, 1e6),
    )
    .option('--seed <n>', 'which rows to replay', wholeNumber(0), 0);
  addCommonOptions(addEngineOptions(command, 'threads, and engine processes for --replay'), [
    'gen-policy verify output/sample',
    'gen-policy verify output/sample --replay 100',
  ]).action((folder: string, flags: VerifyFlags) => session.run(flags, (context) => verify(folder, flags, context)));
}
