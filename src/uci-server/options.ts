// The options that the engine declares. lichess-bot stops at the start unless it finds all that it sets.

import { clamp } from '../numbers.js';
import { USUAL_RATING } from '../players/human/bot.js';
import type { RatingRange } from '../players/human/record.js';
import { quote } from '../text.js';

type Declared = { hasNoEffect?: true } & (
  | { type: 'spin'; value: number; min: number; max: number }
  | { type: 'check'; value: boolean }
  | { type: 'string'; value: string }
);

/** What the bot can play at, and the rating that the command line gave it, if any. */
export interface Strength extends RatingRange {
  elo: number | undefined;
}

const strengthOptions = ({ min, max, elo }: Strength) =>
  ({
    UCI_LimitStrength: { type: 'check', value: elo !== undefined },
    UCI_Elo: { type: 'spin', value: elo ?? clamp(USUAL_RATING, min, max), min, max },
  }) satisfies Record<string, Declared>;

const declared = () =>
  ({
    MultiPV: { type: 'spin', value: 1, min: 1, max: 256 },
    'Move Overhead': { type: 'spin', value: 10, min: 0, max: 60_000 },
    UCI_ShowWDL: { type: 'check', value: false as boolean },
    UCI_Chess960: { type: 'check', value: false as boolean },
    // It only tells an engine that `go ponder` may come.
    Ponder: { type: 'check', value: false as boolean },
    Threads: { type: 'spin', value: 1, min: 1, max: 1024, hasNoEffect: true },
    Hash: { type: 'spin', value: 16, min: 1, max: 33_554_432, hasNoEffect: true },
    SyzygyPath: { type: 'string', value: '<empty>', hasNoEffect: true },
  }) satisfies Record<string, Declared>;

type Options = ReturnType<typeof declared>;

export class UciOptions {
  readonly declarations: string[];
  private readonly options: Options & Partial<ReturnType<typeof strengthOptions>>;

  /** Without `strength` there is no bot. */
  constructor(strength?: Strength) {
    this.options = { ...declared(), ...(strength && strengthOptions(strength)) };
    this.declarations = Object.entries<Declared>(this.options).map(([name, option]) => {
      const range = option.type === 'spin' ? ` min ${option.min} max ${option.max}` : '';
      return `option name ${name} type ${option.type} default ${option.value}${range}`;
    });
  }

  /** The rating to play at, while the strength is limited. */
  get elo(): number | undefined {
    return this.options.UCI_LimitStrength?.value ? this.options.UCI_Elo?.value : undefined;
  }

  get<Name extends keyof Options>(name: Name): Options[Name]['value'] {
    return this.options[name].value;
  }

  /** Returns what the GUI should be told, if anything. */
  set(wanted: string, text: string): string | undefined {
    const found = Object.entries<Declared>(this.options).find(([name]) => name.toLowerCase() === wanted.toLowerCase());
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
    return option.hasNoEffect && `${name} has no effect on this engine`;
  }
}
