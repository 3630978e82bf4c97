import cliProgress from 'cli-progress';
import type { Log, Progress, Task } from '../context.js';
import { formatBytes, formatCount, formatDuration } from '../text.js';

const REDRAW_MS = 250;
/** Steps that end sooner than this are never shown. */
const QUIET_START_MS = 500;
const FIRST_LINE_MS = 5000;
const LAST_LINE_MS = 60_000;

class Meter {
  done: number;
  remark = '';
  private readonly start = performance.now();

  constructor(readonly task: Task) {
    this.done = task.done ?? 0;
  }

  get elapsedMs(): number {
    return performance.now() - this.start;
  }

  describe(): string {
    const { unit, total, done: before = 0 } = this.task;
    const seconds = this.elapsedMs / 1000;
    const rate = (this.done - before) / seconds;
    const [amount, noun] = unit === 'bytes' ? [formatBytes, ''] : [formatCount, ` ${unit}`];
    const count = total
      ? `${Math.floor((100 * this.done) / total)}% ${amount(this.done)}/${amount(total)}`
      : amount(this.done);
    return [
      total || this.done ? count + noun : formatDuration(seconds),
      rate > 0 && `${rate < 10 && noun ? rate.toPrecision(2) : amount(rate)}${noun}/s`,
      rate > 0 && total && `${formatDuration((total - this.done) / rate)} left`,
      this.remark,
    ]
      .filter(Boolean)
      .join(', ');
  }
}

/** Messages and progress on stderr: a bar on a terminal, and otherwise plain lines, ever further apart. */
export class Terminal implements Log {
  private bar: cliProgress.SingleBar | undefined;

  constructor(private readonly quiet: boolean) {}

  note(message: string): void {
    if (!this.quiet) this.say(message);
  }

  warn(message: string): void {
    this.say(`Warning: ${message}`);
  }

  say(line: string): void {
    this.clearBar();
    process.stderr.write(`${line}\n`);
  }

  progress(task: Task): Progress {
    const meter = new Meter(task);
    const isTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
    let dueMs = isTerminal ? QUIET_START_MS : FIRST_LINE_MS;
    const show = (): void => {
      if (meter.elapsedMs < dueMs) return;
      if (isTerminal) this.drawBar(meter);
      else {
        this.say(`${task.title}: ${meter.describe()}`);
        dueMs = meter.elapsedMs + Math.min(dueMs, LAST_LINE_MS);
      }
    };
    const timer = this.quiet ? undefined : setInterval(show, isTerminal ? REDRAW_MS : 1000).unref();
    return {
      update(done: number, remark?: string): void {
        meter.done = done;
        meter.remark = remark ?? meter.remark;
      },
      stop: (): void => {
        clearInterval(timer);
        this.clearBar();
      },
    };
  }

  private drawBar(meter: Meter): void {
    const { title, total } = meter.task;
    const columns = process.stderr.columns || 80;
    const payload = { text: meter.describe() };
    if (!this.bar) {
      const format = total ? `${title} {bar} {text}` : `${title}: {text}`;
      // `linewrap` makes it cut long lines instead of changing a terminal mode that a kill would leave changed.
      const options = {
        format,
        barsize: Math.max(8, Math.min(40, columns - 68)),
        linewrap: true,
        clearOnComplete: true,
      };
      this.bar = new cliProgress.SingleBar({ ...options, fps: 1000 / REDRAW_MS }, cliProgress.Presets.shades_classic);
      this.bar.start(total ?? 1, meter.done, payload);
    }
    this.bar.update(meter.done, payload);
  }

  private clearBar(): void {
    this.bar?.stop();
    this.bar = undefined;
  }
}
