import { Command, CommanderError } from 'commander';
import { hasCode } from '../errors.js';
import { GENERATOR } from '../io/package.js';
import { addAudit } from './audit.js';
import { addCalibrate } from './calibrate.js';
import { addEvaluate } from './evaluate.js';
import { addExport } from './export.js';
import { addLabelling } from './label.js';
import { addMatch } from './match.js';
import { addMerge } from './merge.js';
import { addPlan } from './plan.js';
import { addPlay } from './play.js';
import { addPublish } from './publish.js';
import { addRate } from './rate.js';
import { addRepair } from './repair.js';
import { addReport } from './report.js';
import { addRetarget } from './retarget.js';
import { addSelect } from './select.js';
import { type Host, Session } from './session.js';
import { addShow } from './show.js';
import { isUnderNohup, releaseLostTerminalAtExit } from './signals.js';
import { addStats } from './stats.js';
import { addStatus } from './status.js';
import { addTokenize } from './tokenize.js';
import { addUci } from './uci.js';
import { addVerify } from './verify.js';
import { addWorker } from './worker.js';

/** Commands load their work lazily, so that each starts without the others' dependencies. */
export function makeProgram(session: Session): Command {
  const program = new Command('gen-policy')
    .description(
      'Label chess positions with Stockfish, as training data for policy networks.\nRun the same command again to resume.',
    )
    .usage('--input-plan <plan> [options]\n       gen-policy <command> [options]')
    .enablePositionalOptions()
    .helpCommand(false)
    .showHelpAfterError('(add --help for the options)')
    .configureOutput({
      writeOut: (text) => session.host.stdout.write(text),
      writeErr: (text) => session.host.stderr.write(text),
    })
    .exitOverride();
  for (const addCommand of [
    addPlan,
    addStatus,
    addVerify,
    addRepair,
    addShow,
    addStats,
    addReport,
    addAudit,
    addSelect,
    addRetarget,
    addExport,
    addTokenize,
    addCalibrate,
    addEvaluate,
    addUci,
    addMatch,
    addRate,
    addPlay,
    addPublish,
    addMerge,
    addWorker,
  ])
    addCommand(program, session);
  addLabelling(program, session);
  program.optionsGroup('General:').version(GENERATOR.version, '-V, --version', 'show the version');
  for (const command of [program, ...program.commands]) session.given.watch(command);
  program.hook('preSubcommand', (_, command) => {
    const early = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
    if (early) program.error(`error: ${early.long} must come after '${command.name()}'`);
  });
  return program;
}

/** Runs one command line, and returns its exit code. */
export async function runCommandLine(host: Host): Promise<number> {
  const session = new Session(host);
  try {
    await makeProgram(session).parseAsync(host.args, { from: 'user' });
    return session.exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode && host.args.includes('--json')) session.printJson({ error: error.message, exit_code: 2 });
    return error.exitCode && 2;
  }
}

export async function main(): Promise<void> {
  const { argv, stdout, stderr } = process;
  // A reader that has gone, such as `head` or a closed terminal, must not end a run that takes days.
  for (const stream of [stdout, stderr]) {
    stream.on('error', (error) => {
      if (!hasCode(error, 'EPIPE', 'EIO', 'ENOSPC')) throw error;
      if (stream === stdout && hasCode(error, 'ENOSPC')) process.exitCode = 1;
    });
  }
  releaseLostTerminalAtExit();
  const signals = { onSignal: process.on.bind(process), isUnderNohup: isUnderNohup() };
  const exitCode = await runCommandLine({ args: argv.slice(2), stdout, stderr, ...signals });
  if (exitCode) process.exitCode = exitCode;
}
