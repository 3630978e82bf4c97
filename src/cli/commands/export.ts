import { join } from 'node:path';
import { type Command, Option } from 'commander';
import type { JobContext } from '../../context.js';
import { InputError, must } from '../../errors.js';
import { type ExportOptions, exportLabels } from '../../export/export.js';
import { EXPORT_ADDITIONS } from '../../export/parquet/columns.js';
import { type ParquetOptions, parquetFormat } from '../../export/parquet/format.js';
import { leftOutOf, loadingOf, recordFormat, unknownsOf } from '../../export/records/format.js';
import { RECORD_FORMATS, type RecordFormatName } from '../../export/records/formats.js';
import { VOCABULARY_NAMES } from '../../players/vocabulary.js';
import { EXPORT_FORMATS } from '../../store/manifest.js';
import { alignColumns, formatCount, plural } from '../../text.js';
import { licenseOption, withOption, workersOption } from '../options/common.js';
import { describeShards, loadingLines } from '../print/dataset.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

interface ExportFlags extends CommonFlags, ExportOptions, Partial<ParquetOptions> {
  format: (typeof EXPORT_FORMATS)[number];
  skipTactics?: boolean;
}

async function toParquet(path: string, flags: ExportFlags, context: JobContext): Promise<Output> {
  const { vocab, output } = flags;
  if (!vocab) throw new InputError(`--format parquet needs --vocab. Choose among ${VOCABULARY_NAMES.join(', ')}.`);
  if (flags.skipTactics) throw new InputError('--skip-tactics is not for --format parquet. Leave it out.');
  const manifest = await exportLabels(
    path,
    flags,
    (source) => parquetFormat(source, { ...flags, vocab }, context.log),
    context,
  );
  const vocabulary = must(manifest.vocabulary);
  const { json, lines } = describeShards(output, manifest);
  const headline = `Exported with the ${vocabulary.name} vocabulary of ${plural(vocabulary.size, 'token')}.`;
  return {
    json: { ...json, format: 'parquet', vocabulary },
    text: [headline, ...lines].join('\n'),
    hint: loadingLines(output),
  };
}

async function toRecords(
  path: string,
  format: RecordFormatName,
  flags: ExportFlags,
  context: JobContext,
): Promise<Output> {
  const { output, vocab, skipTactics = false } = flags;
  const isOwnVocabulary = format === 'lc0' && vocab === 'lc0';
  if (flags.with || (vocab && !isOwnVocabulary))
    throw new InputError(
      `--format ${format} has fixed fields. Leave out ${flags.with ? '--with' : '--vocab'}, or use --format parquet.`,
    );
  const manifest = await exportLabels(path, flags, (source) => recordFormat(source, format, skipTactics), context);
  for (const sentence of unknownsOf(format, manifest)) context.log.warn(sentence);
  const { json, lines } = describeShards(output, manifest);
  const leftOut = leftOutOf(manifest).map(({ meaning, count }) => ['', formatCount(count), meaning]);
  const text = [
    `Exported as ${RECORD_FORMATS[format].title}.${leftOut.length ? ' Left out:' : ''}`,
    ...alignColumns(leftOut, 'lrl'),
    ...lines,
  ];
  const hint = loadingOf(format, manifest, join(output, '/'));
  const { left_out, unknown_results, unknown_wdl, unknown_history } = manifest;
  const counts = { left_out, unknown_results, unknown_wdl, unknown_history };
  return { json: { ...json, format, ...counts }, text: text.join('\n'), hint };
}

export function define(command: Command, session: Session): void {
  const formats = 'parquet has move ids; the others are for lczero-training, nnue-pytorch and bullet';
  command
    .argument('<dir>', "a dataset, or another tool's labels")
    .requiredOption('--output <dir>', 'a new folder')
    .addOption(new Option('--format <name>', formats).choices(EXPORT_FORMATS).default('parquet'))
    .addOption(new Option('--vocab <name>', 'the numbering of moves, which parquet needs').choices(VOCABULARY_NAMES))
    .addOption(withOption('columns', EXPORT_ADDITIONS))
    .option('--skip-tactics', 'leave out checks, mate scores and best moves that capture; not for parquet')
    .addOption(licenseOption())
    .addOption(workersOption());
  addCommonOptions(command, [
    'gen-policy export output/sample --vocab lc0 --with board,scores --output output/sample-boards',
    'gen-policy export output/sample --format lc0 --output output/sample-chunks',
    'gen-policy export output/sample --format bullet --skip-tactics --output output/sample-bullet',
  ]).action((path: string, flags: ExportFlags) => {
    const { format } = flags;
    const job = (context: JobContext): Promise<Output> =>
      format === 'parquet' ? toParquet(path, flags, context) : toRecords(path, format, flags, context);
    return session.run(flags, job, session.howToContinue('shards'));
  });
}
