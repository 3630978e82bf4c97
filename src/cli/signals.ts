// Turns the signals of the process into the one abort signal of a job.

import { closeSync, fstatSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { basename } from 'node:path';
import { isatty } from 'node:tty';
import { unlessAbsent } from '../io/files.js';
import type { Terminal } from './terminal.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export type StopSignal = (typeof STOP_SIGNALS)[number];

export interface Signals {
  onSignal(name: StopSignal, listener: () => void): void;
  /** SIGHUP is to be ignored. */
  isUnderNohup?: boolean;
}

export class Interrupted extends Error {
  constructor(readonly signal: StopSignal) {
    super(`interrupted by ${signal}`);
  }

  get exitCode(): number {
    return 128 + constants.signals[this.signal];
  }
}

/**
 * Node undoes what `nohup` set up before any of our code runs, so we go by its traces. Call this at the start: a
 * terminal that has closed no longer looks like one.
 */
export function isUnderNohup(): boolean {
  // `nohup` leaves no stream on a terminal.
  if ([0, 1, 2].some(isatty)) return false;
  const isPipe = (descriptor: number): boolean => {
    const stats = fstatSync(descriptor);
    return stats.isFIFO() || stats.isSocket();
  };
  // Output to a file outlives any terminal. Going on is then right, or else the cheaper mistake.
  if (!isPipe(1) || !isPipe(2)) return true;
  // Another program reads all our output. Shells name in `_` what they started, and a script under `nohup` shows it.
  const parent = unlessAbsent(() => readFileSync(`/proc/${process.ppid}/status`, 'utf8')) ?? '';
  return basename(process.env._ ?? '') === 'nohup' || /^SigIgn:\t\w+[13579bdf]$/m.test(parent);
}

/** At exit Node restores the terminal, and aborts if that has closed. It leaves a closed descriptor alone. */
export function releaseLostTerminalAtExit(): void {
  const onTerminal = [0, 1, 2].filter(isatty);
  process.on('exit', () => {
    for (const descriptor of onTerminal) if (!isatty(descriptor)) closeSync(descriptor);
  });
}

/** The first signal asks the job to stop; a second SIGINT or SIGTERM ends the process at once. */
export function watchSignals(signals: Signals, terminal: Terminal): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  for (const name of STOP_SIGNALS) {
    signals.onSignal(name, () => {
      if (name === 'SIGHUP' && signals.isUnderNohup) return terminal.note('Going on after a hang-up (SIGHUP).');
      const interruption = new Interrupted(name);
      if (!controller.signal.aborted) {
        firstAt = performance.now();
        terminal.say('Stopping. Interrupt again to quit at once.');
        return controller.abort(interruption);
      }
      // A closing terminal sends SIGHUP and its shell sends another. npm likewise passes on a Ctrl-C that we got too.
      const isEcho = name === 'SIGHUP' || (process.env.npm_command !== undefined && performance.now() - firstAt < 50);
      if (!isEcho) process.exit(interruption.exitCode);
    });
  }
  return controller.signal;
}
