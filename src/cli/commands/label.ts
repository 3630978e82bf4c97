// Labelling, which is the program's own action, not a subcommand.

import { basename, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { parsePart } from '../../cluster/part.js';
import type { JobContext } from '../../context.js';
import { InputError, isSystemError, must } from '../../errors.js';
import { statIfPresent } from '../../io/files.js';
import type { RunOptions } from '../../labelling/start.js';
import type { Part } from '../../store/manifest.js';
import { formatBytes, formatCount, formatDuration, plural } from '../../text.js';
import { repeatableOption } from '../given-flags.js';
import { licenseOption, wholeNumber } from '../options/common.js';
import { addEngineOptions, type QueueFlags, queueUrl } from '../options/engine.js';
import { addRecipeOptions, type RecipeFlags, recipeOf } from '../options/recipe.js';
import { addSplitOptions, type SplitFlags, splittingOf } from '../options/splits.js';
import { datasetOutput } from '../print/dataset.js';
import { addCommonOptions, type CommonFlags, type Output, type Session, sameCommand } from '../session.js';

/** The options that a run takes just as they are given. */
type RunFlags = Pick<
  RunOptions,
  'checkpointRows' | 'shardRows' | 'skipInvalid' | 'allowEngineChange' | 'reuse' | 'license'
>;

interface LabelFlags extends CommonFlags, RunFlags, RecipeFlags, SplitFlags, QueueFlags {
  part?: string;
  like?: string;
  config?: string;
  inputPlan?: string;
  output?: string;
  dryRun?: boolean;
}

function defaultOutput(plan: string, part: Part | undefined): string {
  const ending = part ? `-part-${String(part.index).padStart(String(part.count).length, '0')}-of-${part.count}` : '';
  const unpacked = basename(resolve(plan)).replace(/(?<=.)\.(gz|zst|bz2|zip)$/i, '');
  const output = join('output', unpacked.replace(/(?<=.)\.[a-z]\w*$/i, '') + ending);
  // 0.2.0 kept the inner extension of these. Starting afresh beside its folder would search every row again.
  const other = join('output', unpacked + ending);
  if (/\.(bz2|zip)$/i.test(plan) && statIfPresent(other) && !statIfPresent(output))
    throw new InputError(`${other} may hold this plan's labels. Give it as --output, or name a new folder.`);
  return output;
}

/** `--part auto` would mean nothing in the shell of whoever resumes the run. */
function withPart(args: string[], { index, count }: Part): string[] {
  return args.map((word, at) =>
    args[at - 1] === '--part' ? `${index}/${count}` : word.replace(/^(--part=).*/, `$1${index}/${count}`),
  );
}

async function dryRun(options: RunOptions, context: JobContext): Promise<Output> {
  context.log.noEffect(['--reuse', '--queue'], 'on the estimate, which is for searching every row on this machine');
  const { estimateRun } = await import('../../labelling/dry-run.js');
  const estimate = await estimateRun(options, context);
  const json = { output: options.output, dry_run: true, already_complete: !estimate, ...estimate };
  if (!estimate) return { json, text: `${options.output} is already complete; there is nothing to do.` };
  const { rows, remaining_rows, rows_per_second, workers, timed_rows } = estimate;
  const lines = [
    `Rows: ${formatCount(rows)}${remaining_rows < rows ? `, of which ${formatCount(remaining_rows)} remain` : ''}`,
    `Time: about ${formatDuration(estimate.estimated_seconds)}, at ${rows_per_second.toLocaleString('en')} rows/s on ${plural(workers, 'worker')} (${plural(timed_rows, 'row')} timed)`,
    `Disk: about ${formatBytes(estimate.estimated_bytes)}, and up to ${formatBytes(estimate.estimated_peak_bytes)} during the run`,
    'Nothing was written.',
  ];
  return { json, text: lines.join('\n') };
}

async function label(
  inputPlan: string,
  flags: LabelFlags,
  { host, given }: Session,
  context: JobContext,
): Promise<Output> {
  const part = flags.part === undefined ? undefined : parsePart(flags.part);
  const url = flags.queue === undefined ? undefined : queueUrl(flags);
  const openQueue: RunOptions['openLabeller'] = async (earlier, context) =>
    (await import('../../cluster/coordinator.js')).openQueue(must(url), { ...options, earlier }, context);
  const settings =
    flags.like === undefined
      ? { ...(await recipeOf(flags, context.log)), splitting: splittingOf(flags), like: undefined }
      : await (await import('../options/like.js')).likeOptions(flags.like, flags, given);
  const options: RunOptions = {
    ...flags,
    ...settings,
    like: settings.like,
    inputPlan,
    output: flags.output ?? defaultOutput(inputPlan, part),
    part,
    command: { text: sameCommand(part ? withPart(host.args, part) : host.args), cwd: process.cwd() },
    openLabeller: url ? openQueue : undefined,
  };
  if (options.recipe.threads > 1) {
    context.log.warn(
      `with --threads ${options.recipe.threads} the labels are not reproducible. More --workers is faster, and is.`,
    );
  }
  if (flags.dryRun) return dryRun(options, context);
  if (url) context.log.noEffect(['--workers', '--engine-timeout'], 'on the workers of a queue; give them their own');
  const { labelPlan } = await import('../../labelling/run.js');
  const { manifest, wasComplete, newRows, reusedRows } = await labelPlan(options, context);
  const seconds = process.uptime();
  const headline = wasComplete
    ? 'The dataset is already complete; there is nothing to do.'
    : `Labelled ${plural(newRows, 'row')} in ${formatDuration(seconds)} (${formatCount(newRows / seconds)} rows/s)` +
      (reusedRows ? `; ${formatCount(reusedRows)} needed no new search.` : '.');
  const facts = {
    already_complete: wasComplete,
    new_rows: newRows,
    reused_rows: reusedRows,
    seconds: Number(seconds.toFixed(2)),
  };
  return datasetOutput(options.output, manifest, headline, facts);
}

/** Adds the file's options to the program's flags. A fault in it is bad usage, as one in a flag is. */
async function readConfig(program: Command, path: string): Promise<void> {
  const { applyConfig } = await import('../config.js');
  try {
    await applyConfig(program, path);
  } catch (error) {
    if (!(error instanceof InputError || isSystemError(error))) throw error;
    program.error(`error: ${error.message}`);
  }
}

export function addLabelling(program: Command, session: Session): void {
  program
    .optionsGroup('Labelling:')
    .option('--input-plan <plan>', 'the positions to label: a file, or a folder of Parquet shards')
    .option('--output <dir>', 'dataset folder (default: output/<plan name>)')
    .option('--config <file>', 'read these options from a JSON object; flags take precedence')
    .option('--skip-invalid', 'set bad rows aside in rejected.jsonl instead of refusing the plan')
    .option('--dry-run', 'check the plan, estimate time and disk, and write nothing')
    .option('--like <dir>', 'take the recipe, engine and shares of splits from a dataset, so that the two combine')
    .addOption(repeatableOption('--reuse <dir>', 'take labels from an earlier dataset with the same search and engine'))
    .option('--checkpoint-rows <n>', 'most rows per worker that a crash can cost', wholeNumber(1), 250)
    .option('--shard-rows <n>', 'rows per shard (default: 25000, more to stay under 5,000 shards)', wholeNumber(1))
    .addOption(licenseOption('none'))
    .option('--allow-engine-change', 'resume with a different engine; each row names its own');
  program
    .optionsGroup('Many machines:')
    .option('--part <i/n>', 'label one slice of the plan: I/N from 1, "auto" under Slurm, "auto/N" under Kubernetes')
    .option('--queue [url]', 'let workers on this Redis do the searches (default URL: GEN_POLICY_QUEUE)');
  addRecipeOptions(program).option(
    '--search-played',
    "give the plan's played_move a real search, even outside the best lines",
  );
  addEngineOptions(program);
  addSplitOptions(program);
  addCommonOptions(program, [
    'gen-policy plan games.pgn.zst --rows 100000 --output plan.parquet',
    'gen-policy --input-plan plan.parquet',
    'gen-policy --input-plan positions.fen --preset deep --dry-run',
  ]);
  program.allowExcessArguments().action(async (flags: LabelFlags) => {
    const [stray] = program.args;
    if (stray !== undefined) program.error(`error: unknown command '${stray}'; to label a plan, use --input-plan`);
    if (flags.config !== undefined) await readConfig(program, flags.config);
    const { inputPlan } = flags;
    if (inputPlan === undefined) {
      return session.host.args.length
        ? program.error('error: --input-plan is required')
        : program.help({ error: true });
    }
    const afterStop = flags.dryRun ? 'Nothing was written.' : session.howToContinue('rows');
    return session.run(flags, (context) => label(inputPlan, flags, session, context), afterStop);
  });
}
