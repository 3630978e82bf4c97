import type { Command } from 'commander';
import { type ReportOptions, writeReport } from '../../inspect/report.js';
import { MODEL_CHOICES } from '../../players/model/built-in.js';
import { plural } from '../../text.js';
import { wholeNumber, workersOption } from '../options/common.js';
import { addCommonOptions, type CommonFlags, type Session } from '../session.js';

export function define(command: Command, session: Session): void {
  command
    .argument('<dir>', 'a dataset, or any Parquet with fen and teacher_moves')
    .option('--output <file>', 'the page to write', 'report.html')
    .option('--positions <n>', 'positions to sample', wholeNumber(0, 5000), 200)
    .option('--seed <n>', 'which positions', wholeNumber(0), 0)
    .option('--model <model>', `show this model's policy beside the teacher's: ${MODEL_CHOICES}`)
    .option('--split <name>', 'where to find its largest disagreements: a split, or "all" (default: test)')
    .addOption(workersOption());
  addCommonOptions(command, [
    'gen-policy report output/sample --output report.html',
    'gen-policy report output/sample --model student.onnx',
  ]).action((folder: string, flags: CommonFlags & ReportOptions) =>
    session.run(flags, async (context) => {
      if (!flags.positions) context.log.noEffect(['--seed', '--model', '--split'], 'with --positions 0');
      else if (!flags.model) context.log.noEffect(['--split'], 'without --model');
      const { rows } = await writeReport(folder, flags, context);
      const text = `Wrote ${flags.output}, on ${plural(rows, 'row')}.`;
      return { json: { output: flags.output, rows }, text };
    }),
  );
}
