import { type Command, Option } from 'commander';
import type { JobContext } from '../../context.js';
import { must } from '../../errors.js';
import { type ExportOptions, exportDataset } from '../../export/export.js';
import { EXPORT_ADDITIONS } from '../../export/parquet/columns.js';
import { type ParquetOptions, parquetFormat } from '../../export/parquet/format.js';
import { VOCABULARY_NAMES } from '../../players/vocabulary.js';
import { plural } from '../../text.js';
import { licenseOption, withOption, workersOption } from '../options/common.js';
import { describeShards, loadingLines } from '../print/dataset.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

type ExportFlags = CommonFlags & ExportOptions & ParquetOptions;

async function run(folder: string, flags: ExportFlags, context: JobContext): Promise<Output> {
  const manifest = await exportDataset(
    folder,
    flags,
    (source) => parquetFormat(folder, source, flags, context.log),
    context,
  );
  const vocabulary = must(manifest.vocabulary);
  const { json, lines } = describeShards(flags.output, manifest);
  const headline = `Exported with the ${vocabulary.name} vocabulary of ${plural(vocabulary.size, 'token')}.`;
  return { json: { ...json, vocabulary }, text: [headline, ...lines, ...loadingLines(flags.output)].join('\n') };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'dataset folder')
    .addOption(new Option('--vocab <name>', 'the numbering of moves').choices(VOCABULARY_NAMES).makeOptionMandatory())
    .requiredOption('--output <dir>', 'a new folder')
    .addOption(withOption('columns', EXPORT_ADDITIONS))
    .addOption(licenseOption())
    .addOption(workersOption());
  addCommonOptions(command, [
    'gen-policy export output/sample --vocab lc0 --output output/sample-lc0',
    'gen-policy export output/sample --vocab lc0 --with board,scores --output output/sample-boards',
  ]).action((folder: string, flags: ExportFlags) => session.run(flags, (context) => run(folder, flags, context)));
}
