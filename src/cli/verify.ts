import type { Command } from 'commander';
import type { Verdict } from '../dataset/verify.js';
import { InputError } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import type { JobContext } from '../reporter.js';
import { formatCount, plural } from '../text.js';
import { addCommonOptions, type CommonFlags, type Output, runCommand } from './session.js';

export function describeFaults({ faults }: Pick<Verdict, 'faults'>): string[] {
  return faults.map(({ fault, count, first }) =>
    fault.includes(first)
      ? `  ${fault}`
      : `  ${fault}${count > 1 ? ` (${formatCount(count)} times), first` : ''}: ${first}`,
  );
}

async function verify(folder: string, context: JobContext): Promise<Output> {
  const { readManifest } = await import('../dataset/manifest.js');
  const { verifyDataset } = await import('../dataset/verify.js');
  const manifest = await readManifest(folder).catch((error: unknown) => {
    // In a folder that exists, a missing or broken manifest is a finding, not a slip of the user's.
    if (error instanceof InputError && statIfPresent(folder)?.isDirectory()) return error;
    throw error;
  });
  if (manifest instanceof InputError) {
    const faults = [{ fault: manifest.message, count: 1, first: 'manifest.json' }];
    return { json: { ok: false, rows: 0, faults }, text: manifest.message, exitCode: 1 };
  }
  const { rows, faults } = await verifyDataset(folder, manifest, context);
  const lines = faults.length
    ? [`${folder} has ${plural(faults.length, 'fault')}:`, ...describeFaults({ faults })]
    : [`${folder} is sound: ${plural(rows, 'row')} in ${plural(manifest.shards.length, 'shard')}, no faults.`];
  return { json: { ok: !faults.length, rows, faults }, text: lines.join('\n'), exitCode: faults.length ? 1 : 0 };
}

export function addVerify(program: Command): void {
  const command = program
    .command('verify')
    .description('check the manifest, every hash and every row of a dataset')
    .argument('<dir>', 'dataset folder');
  addCommonOptions(command, ['gen-policy verify output/sample']).action((folder: string, flags: CommonFlags) =>
    runCommand(flags, (context) => verify(folder, context)),
  );
}
