// What the command line itself said, as opposed to defaults, so that no flag is ignored in silence.

import { type Command, Option } from 'commander';
import { shellWord } from '../text.js';

const ADVICE: Record<string, string> = {
  '--input-plan': ' To label several plans, join them first with `gen-policy plan A B --output plan.parquet`.',
};

export const withoutPassword = (word: string): string => word.replace(/^([^:]*:\/\/[^:/@]*:).*@/, '$1***@');

class RepeatableOption extends Option {}

/** A flag whose values add up. Of any other, only the last value counts. By default they make a list. */
export function repeatableOption<T = string[]>(
  flags: string,
  description: string,
  add = (text: string, earlier?: T): T => [...((earlier ?? []) as string[]), text] as T,
): Option {
  return new RepeatableOption(flags, `${description}; repeatable`).argParser(add);
}

export const isRepeatable = (option: Option): boolean => option instanceof RepeatableOption;

export class GivenFlags {
  /** Each use, as it was typed, by the setting. `--x` and `--no-x` are one setting. */
  private readonly uses = new Map<string, { option: Option; typed: string }[]>();

  watch(command: Command): void {
    for (const option of command.options) {
      command.on(`option:${option.name()}`, (value: string | null | undefined) => {
        const typed = [option.long, ...(typeof value === 'string' ? [shellWord(withoutPassword(value))] : [])].join(
          ' ',
        );
        this.uses.set(option.attributeName(), [...(this.uses.get(option.attributeName()) ?? []), { option, typed }]);
      });
    }
  }

  /** Those of these flags that were given. */
  among(flags: readonly string[]): string[] {
    return flags.filter((flag) => [...this.uses.values()].flat().some(({ option }) => option.long === flag));
  }

  /** One warning per setting that a later flag overrode. */
  *overridden(): Generator<string> {
    for (const uses of this.uses.values()) {
      const last = uses.at(-1);
      const lost = uses.filter(({ typed }) => typed !== last?.typed).map(({ typed }) => typed);
      if (!last || !lost.length || isRepeatable(last.option)) continue;
      yield `only the last ${last.typed} counts; ${lost.join(', ')} before it is ignored.${ADVICE[last.option.long ?? ''] ?? ''}`;
    }
  }
}
