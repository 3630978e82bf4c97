import { type Command, Option } from 'commander';
import type { JobContext } from '../../context.js';
import type { ExportOptions } from '../../export/parquet/export.js';
import { VOCABULARY_NAMES } from '../../players/vocabulary.js';
import { EXPORT_ADDITIONS } from '../../store/manifest.js';
import { plural } from '../../text.js';
import { licenseOption, withOption, workersOption } from '../options/common.js';
import { describeShards, loadingLines } from '../print/dataset.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

async function run(folder: string, options: ExportOptions, context: JobContext): Promise<Output> {
  const { exportDataset } = await import('../../export/parquet/export.js');
  const manifest = await exportDataset(folder, options, context);
  const { vocabulary } = manifest;
  const { json, lines } = describeShards(options.output, manifest);
  const headline = `Exported with the ${vocabulary.name} vocabulary of ${plural(vocabulary.size, 'token')}.`;
  return { json: { ...json, vocabulary }, text: [headline, ...lines, ...loadingLines(options.output)].join('\n') };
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
  ]).action((folder: string, flags: CommonFlags & ExportOptions) =>
    session.run(flags, (context) => run(folder, flags, context)),
  );
}
