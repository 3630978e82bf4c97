import { Command, CommanderError } from 'commander';
import { GENERATOR } from '../io/package.js';
import { addCalibrate } from './calibrate.js';
import { addExport } from './export.js';
import { addLabelling } from './label.js';
import { addMerge } from './merge.js';
import { addPlan } from './plan.js';
import { addPublish } from './publish.js';
import { addRepair } from './repair.js';
import { addReport } from './report.js';
import { addRetarget } from './retarget.js';
import { printJson } from './session.js';
import { addShow } from './show.js';
import { addStats } from './stats.js';
import { addTokenize } from './tokenize.js';
import { addVerify } from './verify.js';
import { addWorker } from './worker.js';

/** Commands load their work lazily, so that each starts without the others' dependencies. */
export function makeProgram(): Command {
  const program = new Command('gen-policy')
    .description(
      'Label chess positions with Stockfish, as training data for policy networks.\nRun the same command again to resume.',
    )
    .usage('--input-plan <plan> [options]\n       gen-policy <command> [options]')
    .enablePositionalOptions()
    .helpCommand(false)
    .showHelpAfterError('(add --help for the options)')
    .exitOverride();
  for (const addCommand of [
    addPlan,
    addVerify,
    addRepair,
    addShow,
    addStats,
    addReport,
    addRetarget,
    addExport,
    addTokenize,
    addCalibrate,
    addPublish,
    addMerge,
    addWorker,
  ])
    addCommand(program);
  addLabelling(program);
  program.optionsGroup('General:').version(GENERATOR.version, '-V, --version', 'show the version');
  program.hook('preSubcommand', (_, command) => {
    const early = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
    if (early) program.error(`error: ${early.long} must come after '${command.name()}'`);
  });
  return program;
}

export async function main(argv: string[]): Promise<void> {
  try {
    await makeProgram().parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode && 2;
    if (error.exitCode && argv.includes('--json')) printJson({ error: error.message, exit_code: 2 });
  }
}
