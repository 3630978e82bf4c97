import type { Command } from 'commander';
import type { RepairOptions } from '../../integrity/repair.js';
import { addEngineOptions } from '../options/engine.js';
import { addCommonOptions, type CommonFlags, type Session } from '../session.js';

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'dataset folder')
    .requiredOption('--input-plan <plan>', 'the plan that the dataset was made from')
    .option('--allow-engine-change', 'label with a different engine; each row names its own');
  addCommonOptions(addEngineOptions(command), ['gen-policy repair output/plan --input-plan plan.parquet']).action(
    (folder: string, flags: CommonFlags & RepairOptions) =>
      session.run(
        flags,
        async (context) => {
          const { repairDataset } = await import('../../integrity/repair.js');
          const remade = await repairDataset(folder, flags, context);
          const text = remade.length
            ? `Remade in ${folder}: ${remade.join(', ')}`
            : `Nothing in ${folder} is missing or damaged.`;
          return { json: { output: folder, remade }, text };
        },
        session.howToContinue('rows'),
      ),
  );
}
