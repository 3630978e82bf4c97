import { type Command, InvalidArgumentError } from 'commander';
import type { JobContext } from '../context.js';
import { InputError, RunError } from '../errors.js';
import type { PublishOptions } from '../publish/publish.js';
import { hubSettings } from '../publish/settings.js';
import { readDatasetManifest, refusePart } from '../store/open.js';
import { formatBytes, plural } from '../text.js';
import { licenseOption } from './options.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from './session.js';
import { describeFaults } from './verify.js';

function repoName(text: string): string {
  if (/^\w[\w.-]{0,95}\/\w[\w.-]{0,95}$/.test(text) && !/\.\.|--|[.-](\/|$)|\.git$/.test(text)) return text;
  throw new InvalidArgumentError('Write it as OWNER/NAME, with letters, digits and single . _ - between them.');
}

function branchName(text: string): string {
  if (/^\w[\w./-]*$/.test(text) && !text.includes('..')) return text;
  throw new InvalidArgumentError('Give a branch name of letters, digits and . _ - /');
}

async function publish(folder: string, options: PublishOptions, context: JobContext): Promise<Output> {
  const manifest = await readDatasetManifest(folder);
  refusePart(folder, manifest, 'Publish');
  const settings = await hubSettings();
  if (!settings.token && !options.dryRun) {
    throw new InputError(
      'no Hugging Face token was found. Set HF_TOKEN to a token with write access, or run `hf auth login`.',
    );
  }
  const { verifyDataset } = await import('../jobs/verify/verify.js');
  const verification = await verifyDataset(folder, manifest, context);
  if (verification.faults.length)
    throw new RunError(`nothing was published, because ${describeFaults(folder, manifest, verification).join('\n')}`);
  if (!settings.token) context.log.warn('without a token the Hub was not asked what it already has.');
  const { publishDataset } = await import('../publish/publish.js');
  const result = await publishDataset(folder, manifest, options, settings, context);
  const { uploaded, removed, bytes, commits, url } = result;
  const work = `${plural(uploaded.length, 'file')} (${formatBytes(bytes)}) in ${plural(commits, 'commit')}`;
  const planned = [...uploaded.map((path) => `  upload ${path}`), ...removed.map((path) => `  remove ${path}`)];
  const lines = options.dryRun
    ? [`Would send ${work}:`, ...planned, 'Nothing was sent.']
    : [`Sent ${work}${removed.length ? `, and removed ${plural(removed.length, 'file')} of an earlier version` : ''}.`];
  const text = [...(commits ? lines : ['The repository already holds this dataset.']), url].join('\n');
  return { json: { dry_run: options.dryRun === true, ...result }, text };
}

export function addPublish(program: Command, session: Session): void {
  const command = program
    .command('publish')
    .description('verify a dataset and upload it to the Hugging Face Hub')
    .argument('<dir>', 'dataset folder')
    .requiredOption('--repo <owner/name>', 'the dataset repository; made if it is missing', repoName)
    .option('--revision <branch>', 'the branch; made if it is missing', branchName, 'main')
    .option('--public', 'make a new repository public instead of private')
    .addOption(licenseOption())
    .option('--dry-run', 'list what would be sent, and change nothing');
  addCommonOptions(command, ['gen-policy publish output/plan --repo OWNER/chess-policy --license cc0-1.0']).action(
    (folder: string, flags: CommonFlags & PublishOptions) =>
      session.run(flags, (context) => publish(folder, flags, context), 'Run the same command again to send the rest.'),
  );
}
