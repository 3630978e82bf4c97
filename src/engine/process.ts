import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { hasCode, must } from '../errors.js';
import { quote } from '../text.js';
import type { EngineCommand } from './locate.js';
import { EngineFault } from './parse.js';

/** More than the longest set of lines. Older output is dropped, so that a flood cannot fill memory. */
const KEPT_OUTPUT = 4 << 20;
const TICK_MS = 250;
/** How long an engine may take to quit. Stockfish 18 leaves its weights in shared memory if it is killed instead. */
const QUIT_MS = 2000;
const POSIX = process.platform !== 'win32';

export type Reply = 'uciok' | 'readyok' | 'bestmove';

interface Wait {
  reply: Reply;
  seconds: number;
  ticks: number;
  resolve(output: string): void;
  reject(fault: EngineFault): void;
}

/**
 * A shell that kills the engine when its pipe from us closes. That happens however we end, even by SIGKILL.
 * The engine's own input closes at the same moment, so it first gets a little time to quit by itself.
 */
function spawnGuard(pid: number): ChildProcess {
  const wait = `for turn in 1 2 3 4 5; do kill -0 -${pid} || exit; sleep 0.1; done`;
  return spawn('/bin/sh', ['-c', `read line; ${wait}; kill -9 -${pid}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
}

/** Windows runs a batch file only in a shell. The path goes in a variable, so that the shell reads none of it as code. */
export function launchOf(program: string, platform = process.platform): { program: string } & SpawnOptions {
  if (platform !== 'win32' || !/\.(bat|cmd)$/i.test(program)) return { program };
  return { program: '"%GEN_POLICY_ENGINE%"', shell: true, env: { ...process.env, GEN_POLICY_ENGINE: program } };
}

/** Where `word` stands as the first word of a line, or -1. */
function findLine(lines: string, word: string): number {
  let at = lines.indexOf(word);
  while (at > 0 && lines.slice(lines.lastIndexOf('\n', at) + 1, at).trim()) at = lines.indexOf(word, at + 1);
  return at;
}

/** One engine process: one exchange at a time, each with a deadline. After any fault it is dead. */
export class EngineProcess {
  readonly exited: Promise<void>;
  private readonly child: ChildProcess;
  private readonly clock: NodeJS.Timeout;
  private output = '';
  private unfinishedLine = '';
  private errorOutput = '';
  private wait: Wait | undefined;
  private fault: EngineFault | undefined;

  constructor(private readonly command: EngineCommand) {
    // Its own process group keeps Ctrl-C from reaching it, and lets a wrapper script be killed with its children.
    const { program, ...shell } = launchOf(command.program);
    this.child = spawn(program, command.args, { ...shell, detached: POSIX, windowsHide: true });
    const guard = POSIX && this.child.pid !== undefined ? spawnGuard(this.child.pid) : undefined;
    guard?.on('error', (error) => this.fail(`its guard could not start: ${error.message}`));
    // Deadlines count ticks, not time, so that a suspended machine does not run them out.
    this.clock = setInterval(() => this.tick(), TICK_MS);
    this.child.stdout?.on('data', (chunk: Buffer) => this.receive(chunk.toString('latin1')));
    this.child.stderr?.on('data', (chunk: Buffer) => {
      this.errorOutput = (this.errorOutput + chunk.toString()).slice(-500);
    });
    // A broken pipe means that the engine is exiting. The `close` event then reports why.
    this.child.stdin?.on('error', () => this.fault || this.killGroup());
    this.child.on('error', (error) => this.fail(`it could not start: ${error.message}`));
    this.child.on('exit', () => {
      this.killGroup();
      guard?.kill('SIGKILL');
    });
    this.exited = new Promise((resolve) => {
      this.child.on('close', (code, signal) => {
        this.fail(`it ${signal ? `was ended by ${signal}` : `exited with code ${code}`}${this.lastWords()}`);
        resolve();
      });
    });
  }

  /** Sends commands, and gives the output up to and including the line that starts with `reply`. */
  exchange(commands: readonly string[], reply: Reply, seconds: number): Promise<string> {
    if (this.fault) return Promise.reject(this.fault);
    if (this.wait) throw new Error('an engine was given two commands at once');
    return new Promise((resolve, reject) => {
      this.wait = { reply, seconds, ticks: 0, resolve, reject };
      must(this.child.stdin).write(`${commands.join('\n')}\n`);
    });
  }

  stop(): void {
    this.fail('it was stopped');
  }

  private receive(chunk: string): void {
    const text = this.unfinishedLine + chunk;
    const end = text.lastIndexOf('\n') + 1;
    const lines = text.slice(0, end);
    this.unfinishedLine = text.slice(end).slice(-KEPT_OUTPUT);
    const { wait } = this;
    const at = wait ? findLine(lines, wait.reply) : -1;
    if (!wait || at < 0) {
      this.output += lines;
      if (this.output.length > 2 * KEPT_OUTPUT) this.output = this.output.slice(-KEPT_OUTPUT);
      return;
    }
    const output = this.output + lines.slice(0, lines.indexOf('\n', at));
    this.output = '';
    this.wait = undefined;
    wait.resolve(output);
  }

  private tick(): void {
    const { wait } = this;
    if (wait && ++wait.ticks * TICK_MS > 1000 * wait.seconds) {
      this.fail(`it gave no ${wait.reply} within ${Number(wait.seconds.toFixed(1))} s`);
    }
  }

  private lastWords(): string {
    const line = (this.errorOutput.trim() || this.output.slice(-500).trim()).split('\n').pop();
    return line ? ` after printing ${quote(line, 200)}` : '';
  }

  private fail(reason: string): void {
    if (this.fault) return;
    this.fault = new EngineFault(reason);
    clearInterval(this.clock);
    this.quit();
    this.wait?.reject(this.fault);
    this.wait = undefined;
  }

  /** Asks the engine to quit, and kills it if it does not. Whatever it prints meanwhile is an answer to nothing. */
  private quit(): void {
    const { child } = this;
    const isRunning = (): boolean => child.pid !== undefined && child.exitCode === null && child.signalCode === null;
    const kill = (): void => {
      clearTimeout(timer);
      if (isRunning()) this.killGroup();
      // A process that left the group could otherwise hold the pipes open for ever.
      for (const pipe of child.stdio) pipe?.destroy();
    };
    // WebAssembly has nothing to clean up, and hears nothing during a search.
    const timer = isRunning() && !this.command.wasm ? setTimeout(kill, QUIT_MS) : undefined;
    if (!timer) kill();
    else child.once('exit', kill).stdin?.end('quit\n');
  }

  private killGroup(): void {
    if (this.child.pid === undefined) return;
    try {
      process.kill(POSIX ? -this.child.pid : this.child.pid, 'SIGKILL');
    } catch (error) {
      // Already gone; macOS says EPERM of a group that holds only zombies.
      if (!hasCode(error, 'ESRCH', 'EPERM')) throw error;
    }
  }
}
