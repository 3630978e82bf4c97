// The names of splits, and their order.

import { fail, ok, type Result } from '../errors.js';
import { compareText, quote } from '../text.js';

export const STANDARD_SPLITS = ['train', 'validation', 'test'] as const;
export const MAX_SPLITS = 100;

const ALIASES = new Map([
  ...STANDARD_SPLITS.map((name) => [name, name] as const),
  ['training', 'train'],
  ['val', 'validation'],
  ['valid', 'validation'],
  ['testing', 'test'],
]);

/** What `datasets` accepts as a split's name, and what is safe in a file's. */
export const SPLIT_NAME = /^(?![Aa][Ll][Ll]$)[A-Za-z0-9_]{1,64}$/;

export function parseSplit(text: string): Result<string> {
  const name = ALIASES.get(text.toLowerCase()) ?? text;
  if (SPLIT_NAME.test(name)) return ok(name);
  return fail(`the split ${quote(text)} cannot be loaded; use up to 64 letters, digits and _, and not "all"`);
}

/** Train, validation and test, then any others by name. */
export function compareSplits(a: string, b: string): number {
  const place = (name: string): number => ((STANDARD_SPLITS as readonly string[]).indexOf(name) + 4) % 4;
  return place(a) - place(b) || compareText(a, b);
}
