// Parsers of values, and small options that unrelated commands share.

import { Command, InvalidArgumentError, Option } from 'commander';
import { LICENSE_ID } from '../../store/manifest.js';
import { formatCount } from '../../text.js';
import { repeatableOption } from '../given-flags.js';

/** The flags that functions such as `addEngineOptions` add. */
export function flagsAddedBy(...adders: ((command: Command) => Command)[]): string[] {
  return adders.flatMap((add) => add(new Command()).options.flatMap(({ long }) => long ?? []));
}

export interface WorkerFlags {
  workers?: number;
}

export function workersOption(workers = 'threads'): Option {
  return new Option('--workers <n>', `${workers}; never changes the result (default: from cores)`).argParser(
    wholeNumber(1, 1024),
  );
}

export const humanModelOption = (): Option =>
  new Option('--model <model>', 'a calibrated human model, as an ONNX file').default('human', 'the built-in one');

export function worstOption(rows: number): Option {
  return new Option('--worst <n>', 'list this many of the worst rows').argParser(wholeNumber(0, 10_000)).default(rows);
}

/** Names come out in the order of `names`, so that the output does not depend on how they were given. */
export function withOption<Name extends string>(what: string, names: readonly Name[]): Option {
  const choices = names.join(', ');
  return repeatableOption<Name[]>(
    '--with <list>',
    `add ${what}, with commas between them: ${choices}`,
    (text, earlier = []) => {
      const given = [...earlier, ...lowerCaseList(text)];
      if (given.some((name) => !names.includes(name as Name)))
        throw new InvalidArgumentError(`Choose among ${choices}.`);
      return names.filter((name) => given.includes(name));
    },
  );
}

export const lowerCaseList = (text: string): string[] => text.split(',').map((item) => item.trim().toLowerCase());

export function licenseOption(otherwise = "the dataset's"): Option {
  return new Option(
    '--license <id>',
    `the card's licence, as the Hub names it, such as cc0-1.0 (default: ${otherwise})`,
  ).argParser((text) => {
    if (LICENSE_ID.test(text.toLowerCase())) return text.toLowerCase();
    throw new InvalidArgumentError('Give a licence id such as cc0-1.0, cc-by-4.0 or mit.');
  });
}

/** Also takes `10_000`, `10,000`, `1e6`, `100k` and `2M`. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const [, digits, suffix = ''] =
      /^(-?\d+(?:\.\d+)?(?:e\d+)?)([km]?)$/i.exec(text.replace(/[_,](?=\d{3})/g, '')) ?? [];
    const value = Number(suffix ? `${digits}e${suffix.toLowerCase() === 'k' ? 3 : 6}` : digits);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(
      `Give a whole number from ${min} ${max === Number.MAX_SAFE_INTEGER ? 'up' : `to ${formatCount(max)}`}.`,
    );
  };
}

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError('Give a number above 0.');
}
