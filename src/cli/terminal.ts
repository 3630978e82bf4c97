import cliProgress from 'cli-progress';
import type { Log, Progress } from '../context.js';
import { formatBytes, formatCount, formatDuration } from '../text.js';
import type { GivenFlags } from './given-flags.js';

const REDRAW_MS = 250;
/** Steps that end sooner than this are never shown. */
const QUIET_START_MS = 500;
const FIRST_LINE_MS = 5000;
const LAST_LINE_MS = 60_000;

function describe({ task, done, remark }: Progress, elapsedMs: number): string {
  const { unit, total, done: before = 0 } = task;
  const seconds = elapsedMs / 1000;
  const rate = (done - before) / seconds;
  const [amount, noun] = unit === 'bytes' ? [formatBytes, ''] : [formatCount, ` ${unit}`];
  const count = total ? `${Math.floor((100 * done) / total)}% ${amount(done)}/${amount(total)}` : amount(done);
  return [
    total || done ? count + noun : formatDuration(seconds),
    rate > 0 && `${rate < 10 && noun ? rate.toPrecision(2) : amount(rate)}${noun}/s`,
    rate > 0 && total && `${formatDuration((total - done) / rate)} left`,
    remark,
  ]
    .filter(Boolean)
    .join(', ');
}

export type MessageStream = NodeJS.WritableStream & { isTTY?: boolean; columns?: number };

/** Messages and progress on stderr: a bar on a terminal, and otherwise plain lines, ever further apart. */
export class Terminal implements Log {
  private bar: cliProgress.SingleBar | undefined;

  constructor(
    private readonly stderr: MessageStream,
    private readonly quiet: boolean,
    private readonly given: GivenFlags,
  ) {}

  note(message: string): void {
    if (!this.quiet) this.say(message);
  }

  warn(message: string): void {
    this.say(`Warning: ${message}`);
  }

  noEffect(flags: readonly string[], where: string): void {
    const given = this.given.among(flags);
    if (given.length) this.warn(`${given.join(', ')} ${given.length > 1 ? 'have' : 'has'} no effect ${where}.`);
  }

  say(line: string): void {
    this.clearBar();
    this.stderr.write(`${line}\n`);
  }

  show(progress: Progress): () => void {
    const start = performance.now();
    const isTerminal = this.stderr.isTTY && process.env.TERM !== 'dumb';
    let dueMs = isTerminal ? QUIET_START_MS : FIRST_LINE_MS;
    const draw = (): void => {
      const elapsedMs = performance.now() - start;
      if (elapsedMs < dueMs) return;
      const text = describe(progress, elapsedMs);
      if (isTerminal) this.drawBar(progress, text);
      else {
        this.say(`${progress.task.title}: ${text}`);
        dueMs = elapsedMs + Math.min(dueMs, LAST_LINE_MS);
      }
    };
    const timer = this.quiet ? undefined : setInterval(draw, isTerminal ? REDRAW_MS : 1000).unref();
    return () => {
      clearInterval(timer);
      this.clearBar();
    };
  }

  private drawBar({ task: { title, total }, done }: Progress, text: string): void {
    const columns = this.stderr.columns || 80;
    const payload = { text };
    if (!this.bar) {
      const format = total ? `${title} {bar} {text}` : `${title}: {text}`;
      // Without `linewrap` the library turns the terminal's wrapping off, and a kill would leave it off.
      const options = {
        format,
        stream: this.stderr,
        barsize: Math.max(8, Math.min(40, columns - 68)),
        linewrap: true,
        clearOnComplete: true,
      };
      this.bar = new cliProgress.SingleBar({ ...options, fps: 1000 / REDRAW_MS }, cliProgress.Presets.shades_classic);
      this.bar.start(total ?? 1, done, payload);
    }
    this.bar.update(done, payload);
  }

  private clearBar(): void {
    this.bar?.stop();
    this.bar = undefined;
  }
}
