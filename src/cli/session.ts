// One invocation of the command: runs its job, prints the result or the error, and settles the exit code.

import { type Command, Option } from 'commander';
import type { JobContext } from '../context.js';
import { ExpectedError, hasCode, InputError, isSystemError } from '../errors.js';
import { shellWord } from '../text.js';
import { GivenFlags, withoutPassword } from './given-flags.js';
import { Interrupted, type Signals, watchSignals } from './signals.js';
import { type MessageStream, Terminal } from './terminal.js';

export interface CommonFlags {
  json?: boolean;
  quiet?: boolean;
}

/** What a command has to say: `json` under --json, else `text`. */
export interface Output {
  json: object;
  text: string;
  /** Lines on what to do next. They follow `text`, except under --quiet. */
  hint?: string[];
  exitCode?: number;
  /** What ended the work early, so that this is only a part of its result. */
  failure?: unknown;
}

/** What the command takes from the process around it. */
export interface Host extends Signals {
  args: string[];
  stdout: NodeJS.WritableStream;
  stderr: MessageStream;
}

interface Failure {
  message: string;
  exitCode: number;
}

const SYSTEM_CAUSES: Record<string, string> = {
  ENOSPC: 'the disk is full. Free some space',
  EDQUOT: 'the disk quota is used up. Free some space',
  EFBIG: 'the file is larger than this system allows. Raise the limit',
  EACCES: 'permission denied. Change the permissions or choose another path',
  EPERM: 'permission denied. Change the permissions or choose another path',
  EROFS: 'the file system is read-only. Choose another path',
  ENOENT: 'there is no such file or folder. Check the path',
  ENOTDIR: 'a part of the path is a file, not a folder. Check the path',
  EISDIR: 'it is a folder, not a file. Check the path',
};

/** The one place where errors become messages and exit codes. */
function explain(error: unknown): Failure {
  if (error instanceof Interrupted) return { message: 'Interrupted.', exitCode: error.exitCode };
  if (error instanceof ExpectedError)
    return { message: `Error: ${error.message}`, exitCode: error instanceof InputError ? 2 : 1 };
  if (isSystemError(error)) {
    const cause = SYSTEM_CAUSES[error.code ?? ''] ?? `${error.message}. Remove the cause`;
    return {
      message: `Error: cannot use ${error.path ?? 'a file'}: ${cause}, then run the command again.`,
      exitCode: 1,
    };
  }
  const detail = error instanceof Error ? error.stack : String(error);
  return { message: `Unexpected error, which is a bug in gen-policy:\n${detail}`, exitCode: 1 };
}

/** This very command, as it can be typed again. */
export function sameCommand(args: string[]): string {
  const words = args.map(withoutPassword);
  const isNpmStart = process.env.npm_lifecycle_event === 'start' && words[1] === 'plans/sample.parquet';
  const command = isNpmStart
    ? ['npm', 'start', ...(words.length > 2 ? ['--', ...words.slice(2)] : [])]
    : ['gen-policy', ...words];
  return command.map(shellWord).join(' ');
}

export class Session {
  exitCode = 0;
  readonly given = new GivenFlags();
  private hasPrintedJson = false;

  constructor(readonly host: Host) {}

  howToContinue(unit: 'rows' | 'games' | 'shards'): string {
    return `Finished ${unit} are saved. To continue, run the same command:\n  ${sameCommand(this.host.args)}`;
  }

  /** Only the first value is printed, since `play` gives its result long before it ends. */
  printJson(value: unknown): void {
    if (this.hasPrintedJson) return;
    this.hasPrintedJson = true;
    this.host.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
  }

  /** Runs a command's job, and prints any result or its failure. `afterStop` says what an interruption leaves. */
  async run(
    flags: CommonFlags,
    job: (context: JobContext) => Promise<Output | undefined>,
    afterStop?: string,
  ): Promise<void> {
    const terminal = new Terminal(this.host.stderr, flags.quiet === true, this.given);
    const signal = watchSignals(this.host, terminal);
    for (const warning of this.given.overridden()) terminal.warn(warning);
    let partial: object | undefined;
    try {
      const afterSuccess: (() => void)[] = [];
      const output = await job({ log: terminal, signal, afterSuccess });
      if (!output) return;
      if (output.failure) {
        partial = { partial: true, ...output.json };
        if (!flags.json) this.host.stdout.write(`These figures are partial.\n${output.text}\n`);
        throw output.failure;
      }
      if (flags.json) this.printJson(output.json);
      else this.host.stdout.write(`${[output.text, ...(flags.quiet ? [] : (output.hint ?? []))].join('\n')}\n`);
      this.exitCode = output.exitCode ?? 0;
      for (const cleanUp of afterSuccess) cleanUp();
    } catch (error) {
      const cause = signal.aborted && hasCode(error, 'ABORT_ERR') ? signal.reason : error;
      const { message, exitCode } = explain(cause);
      terminal.say(cause instanceof Interrupted && afterStop ? `${message} ${afterStop}` : message);
      if (flags.json) this.printJson({ ...partial, error: message.replace(/^Error: /, ''), exit_code: exitCode });
      this.exitCode = exitCode;
    }
  }
}

export function addCommonOptions(command: Command, examples: string[]): Command {
  return command
    .addOption(new Option('--json', 'print the result as one JSON value').helpGroup('General:'))
    .addOption(new Option('--quiet', 'show no progress, notes or hints').helpGroup('General:'))
    .addHelpOption(new Option('-h, --help', 'show this help').helpGroup('General:'))
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
