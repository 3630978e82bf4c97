// The options that the engine declares. lichess-bot stops at the start unless it finds all that it sets.

import { clamp } from '../numbers.js';
import { USUAL_RATING } from '../players/human/bot.js';
import type { RatingRange } from '../players/human/record.js';
import { quote } from '../text.js';

const spin = (value: number, min: number, max: number) => ({ type: 'spin' as const, value, min, max });
const check = (value: boolean) => ({ type: 'check' as const, value });

const commonOptions = () => ({
  MultiPV: spin(1, 1, 256),
  'Move Overhead': spin(10, 0, 60_000),
  UCI_ShowWDL: check(false),
  UCI_Chess960: check(false),
  // It only tells an engine that `go ponder` may come.
  Ponder: check(false),
  Threads: spin(1, 1, 1024),
  Hash: spin(16, 1, 33_554_432),
  SyzygyPath: { type: 'string' as const, value: '<empty>' },
});

const WITHOUT_EFFECT = ['Threads', 'Hash', 'SyzygyPath'];

const botOptions = ({ min, max }: RatingRange, elo: number | undefined) => ({
  UCI_LimitStrength: check(elo !== undefined),
  UCI_Elo: spin(elo ?? clamp(USUAL_RATING, min, max), min, max),
});

export class UciOptions {
  readonly declarations: string[];
  readonly byName: ReturnType<typeof commonOptions> & Partial<ReturnType<typeof botOptions>>;

  /** `range` is what the bot can play at, if there is one. `elo` is from the command line. */
  constructor(range: RatingRange | undefined, elo: number | undefined) {
    this.byName = { ...commonOptions(), ...(range && botOptions(range, elo)) };
    this.declarations = Object.entries(this.byName).map(([name, option]) => {
      const limits = option.type === 'spin' ? ` min ${option.min} max ${option.max}` : '';
      return `option name ${name} type ${option.type} default ${option.value}${limits}`;
    });
  }

  /** The rating to play at, while the strength is limited. */
  get elo(): number | undefined {
    return this.byName.UCI_LimitStrength?.value ? this.byName.UCI_Elo?.value : undefined;
  }

  /** Returns what the GUI should be told, if anything. */
  set(wanted: string, text: string): string | undefined {
    const found = Object.entries(this.byName).find(([name]) => name.toLowerCase() === wanted.toLowerCase());
    if (!found) return `there is no option ${quote(wanted)}`;
    const [name, option] = found;
    if (option.type === 'spin') {
      if (!/^\d+$/.test(text) || Number(text) < option.min || Number(text) > option.max)
        return `${name} takes a whole number from ${option.min} to ${option.max}`;
      option.value = Number(text);
    } else if (option.type === 'check') {
      if (!/^(true|false)$/i.test(text)) return `${name} takes true or false`;
      option.value = text.toLowerCase() === 'true';
    }
    return WITHOUT_EFFECT.includes(name) ? `${name} has no effect on this engine` : undefined;
  }
}
