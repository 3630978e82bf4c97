import { Command, CommanderError } from 'commander';
import { hasCode, must } from '../errors.js';
import { GENERATOR } from '../io/package.js';
import { addLabelling } from './commands/label.js';
import { COMMANDS, labellingHelp, overview } from './help.js';
import { type Host, Session } from './session.js';
import { isUnderNohup, releaseLostTerminalAtExit } from './signals.js';

/** Gives a subcommand its options and its action. Only the one that runs is loaded. */
export async function defineCommand(command: Command, session: Session): Promise<void> {
  const { define } = await must(COMMANDS.find(({ name }) => name === command.name())).load();
  define(command, session);
  session.given.watch(command);
}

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
  for (const { name, summary, group } of COMMANDS) program.command(name).description(summary).helpGroup(group);
  addLabelling(program, session);
  program
    .optionsGroup('General:')
    .version(GENERATOR.version, '-V, --version', 'show the version')
    .option('--help-all', 'show every option of labelling')
    .on('option:help-all', () => program.configureHelp(labellingHelp).help())
    .configureHelp(overview);
  session.given.watch(program);
  program.hook('preSubcommand', (_, command) => {
    const early = program.options.find((option) => program.getOptionValueSource(option.attributeName()) === 'cli');
    if (early) program.error(`error: ${early.long} must come after '${command.name()}'`);
    return defineCommand(command, session);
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
