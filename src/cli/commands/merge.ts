import type { Command } from 'commander';
import { type MergeOptions, mergeParts } from '../../cluster/merge.js';
import { plural } from '../../text.js';
import { licenseOption, wholeNumber, workersOption } from '../options/common.js';
import { datasetOutput } from '../print/dataset.js';
import { addCommonOptions, type CommonFlags, type Session } from '../session.js';

export function define(command: Command, session: Session): void {
  command
    .argument('<dir...>', 'the folders of all parts, in any order')
    .requiredOption('--output <dir>', 'a new folder')
    .option('--shard-rows <n>', 'rows per shard (default: as in the parts)', wholeNumber(1))
    .option('--allow-engine-change', 'accept parts from different engines; each row names its own')
    .addOption(licenseOption())
    .addOption(workersOption());
  addCommonOptions(command, ['gen-policy merge output/plan-part-* --output output/plan']).action(
    (folders: string[], flags: CommonFlags & MergeOptions) =>
      session.run(flags, async (context) => {
        const manifest = await mergeParts(folders, flags, context);
        return datasetOutput(flags.output, manifest, `Merged ${plural(folders.length, 'part')}.`);
      }),
  );
}
