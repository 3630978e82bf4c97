import type { Command } from 'commander';
import type { JobContext } from '../../context.js';
import { type RepairOptions, repairDataset } from '../../integrity/repair.js';
import { addEngineOptions } from '../options/engine.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

async function repair(folder: string, options: RepairOptions, context: JobContext): Promise<Output> {
  const remade = await repairDataset(folder, options, context);
  const text = remade.length
    ? `Remade in ${folder}: ${remade.join(', ')}`
    : `Nothing in ${folder} is missing or damaged.`;
  return { json: { output: folder, remade }, text };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'dataset folder')
    .requiredOption('--input-plan <plan>', 'the plan that the dataset was made from')
    .option('--allow-engine-change', 'label with a different engine; each row names its own');
  addCommonOptions(addEngineOptions(command), ['gen-policy repair output/plan --input-plan plan.parquet']).action(
    (folder: string, flags: CommonFlags & RepairOptions) =>
      session.run(flags, (context) => repair(folder, flags, context), session.howToContinue('rows')),
  );
}
