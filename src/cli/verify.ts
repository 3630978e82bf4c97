import type { Command } from 'commander';
import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { describeOverlap } from '../io/distinct.js';
import { statIfPresent } from '../io/files.js';
import type { Fault, Verification } from '../jobs/verify.js';
import type { Replay } from '../jobs/verify-replay.js';
import { type Manifest, readManifest } from '../store/manifest.js';
import { formatCount, formatPercent, plural, printable, shellWord } from '../text.js';
import { addEngineOptions, type EngineFlags } from './options.js';
import { addCommonOptions, type CommonFlags, type Output, runCommand } from './session.js';
import { wholeNumber } from './values.js';

interface VerifyFlags extends CommonFlags, EngineFlags {
  replay?: number;
  seed: number;
}

export function describeFaults(folder: string, manifest: Manifest, { faults, damagedShards }: Verification): string[] {
  const describe = ({ fault, count, first }: Fault): string =>
    fault.includes(first)
      ? `  ${fault}`
      : `  ${fault}${count > 1 ? ` (${formatCount(count)} times), first` : ''}: ${first}`;
  const repair = `gen-policy repair ${shellWord(folder)} --input-plan ${shellWord(printable(manifest.input_plan.file))}`;
  return [
    `${folder} has ${plural(faults.length, 'fault')}:`,
    ...faults.map(describe),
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
  manifest: Manifest,
  flags: VerifyFlags,
  context: JobContext,
): Promise<Verification & { replay?: Replay }> {
  const { verifyDataset } = await import('../jobs/verify.js');
  if (!flags.replay || !manifest.rows) return verifyDataset(folder, manifest, context);
  const { verifyWithReplay } = await import('../jobs/verify-replay.js');
  return verifyWithReplay(folder, manifest, { ...flags, rows: flags.replay }, context);
}

async function verifyTrainingFolder(
  folder: string,
  flags: VerifyFlags,
  { signal }: JobContext,
): Promise<Output | undefined> {
  const { checkHashes, listTrainingFiles } = await import('../jobs/vocabulary-file.js');
  const records = await listTrainingFiles(folder);
  if (!records) return undefined;
  if (flags.replay)
    throw new InputError(`${folder} holds no scores to replay. Leave out --replay, or give a labelled dataset.`);
  const files = records.length;
  const faults = await checkHashes(folder, records, signal);
  const lines = faults.length
    ? [
        `${folder} has ${plural(faults.length, 'fault')}:`,
        ...faults.map(({ fault }) => `  ${fault}`),
        'Make the folder again.',
      ]
    : [`${folder} is sound: the hashes of all ${plural(files, 'file')} match.`];
  return { json: { ok: !faults.length, files, faults }, text: lines.join('\n'), exitCode: faults.length ? 1 : 0 };
}

async function verify(folder: string, flags: VerifyFlags, context: JobContext): Promise<Output> {
  const manifest = await readManifest(folder).catch((error: unknown) => {
    // In a folder that exists, a missing or broken manifest is a finding, not a slip of the user's.
    if (error instanceof InputError && statIfPresent(folder)?.isDirectory()) return error;
    throw error;
  });
  if (manifest instanceof InputError) {
    const ofTraining = await verifyTrainingFolder(folder, flags, context);
    if (ofTraining) return ofTraining;
    const faults = [{ fault: manifest.message, count: 1, first: 'manifest.json' }];
    return { json: { ok: false, rows: 0, faults }, text: manifest.message, exitCode: 1 };
  }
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

export function addVerify(program: Command): void {
  const command = program
    .command('verify')
    .description('check the manifest, every hash and every row of a dataset')
    .argument('<dir>', 'a dataset; of an export or of tokens, only the hashes are checked')
    .option(
      '--replay <n>',
      'also label this many rows again and compare; only this needs an engine',
      wholeNumber(1, 1e6),
    )
    .option('--seed <n>', 'which rows to replay', wholeNumber(0), 0);
  addCommonOptions(addEngineOptions(command), [
    'gen-policy verify output/sample',
    'gen-policy verify output/sample --replay 100',
  ]).action((folder: string, flags: VerifyFlags) => runCommand(flags, (context) => verify(folder, flags, context)));
}
