import { type Command, Option } from 'commander';
import type { JobContext } from '../../context.js';
import { InputError } from '../../errors.js';
import { type EvaluateOptions, evaluate } from '../../evaluate/evaluate.js';
import { SEARCH_CHOICES } from '../../players/model/built-in.js';
import { VOCABULARY_NAMES } from '../../players/vocabulary.js';
import { plural } from '../../text.js';
import { flagsAddedBy, workersOption, worstOption } from '../options/common.js';
import { addSearchOptions } from '../options/engine.js';
import { describeRows, figureLines, groupLines, worstLines } from '../print/measures.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

async function run(target: string, options: EvaluateOptions, context: JobContext): Promise<Output> {
  const { model, predictions, dataset, engine } = options;
  const [name, ...others] = [model, predictions, dataset, engine].filter(Boolean);
  if (!name || others.length)
    throw new InputError('say what to score with exactly one of --model, --predictions, --dataset and --engine.');
  if (!engine) context.log.noEffect(flagsAddedBy(addSearchOptions), 'without --engine');
  if (!predictions) context.log.noEffect(['--vocab'], 'without --predictions');
  if (!model && !engine) context.log.noEffect(['--workers'], 'without --model or --engine');
  const { result, failure } = await evaluate(target, options, context);
  const { split, by, worst = [], unanswered_rows, flat_rows, baseline } = result;
  const lines = [
    `${name} on ${split === 'all' ? 'all' : `the ${split} split`} of ${target}: ${describeRows(result)}`,
    ...(unanswered_rows ? [`Without a legal answer, and so without credit: ${plural(unanswered_rows, 'row')}`] : []),
    ...(flat_rows
      ? [`Too flat to tell a good policy from a uniform one, but counted: ${plural(flat_rows, 'row')}`]
      : []),
    ...figureLines(result, baseline),
    ...(by ? groupLines(by.column, by.groups) : []),
    ...worstLines(worst, ['Move', 'Expected']),
  ];
  return { json: result, text: lines.join('\n'), failure };
}

export function define(command: Command, session: Session): void {
  command
    .argument('<target>', 'a dataset, a plan with played_move, an EPD suite, or Lichess puzzles')
    .optionsGroup('What to score:')
    .option('--model <model>', SEARCH_CHOICES)
    .option('--predictions <file>', 'Parquet, CSV or JSON Lines, with a row for each position or move')
    .addOption(new Option('--vocab <name>', 'the numbering of predictions without moves').choices(VOCABULARY_NAMES))
    .option('--dataset <dir>', 'other labels of the same positions')
    .option('--engine <path>', 'a UCI engine, "stockfish", "bundled", or such as "stockfish@1400"')
    .addOption(workersOption('threads or engines'))
    .optionsGroup('Rows and figures:')
    .option('--split <name>', 'a split, or "all" (default: test for a dataset, else all)')
    .option('--by <column>', 'also give the figures for each value of this column; ratings in bands')
    .addOption(worstOption(0))
    .option('--skip-invalid', 'leave bad rows out instead of refusing the target')
    .option('--chess960', 'positions are Chess960, where no manifest says so');
  addCommonOptions(addSearchOptions(command), [
    'gen-policy evaluate output/sample --model student.onnx --by phase --worst 10',
    'gen-policy evaluate output/deep --dataset output/fast --split all',
    'gen-policy evaluate lichess_db_puzzle.csv.zst --engine stockfish --nodes 1000 --by Rating',
  ]).action((target: string, flags: CommonFlags & EvaluateOptions) =>
    session.run(
      flags,
      (context) => run(target, flags, context),
      flags.model || flags.engine ? session.howToContinue('rows') : undefined,
    ),
  );
}
