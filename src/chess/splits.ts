import { hash } from 'node:crypto';
import { fail, ok, type Result } from '../errors.js';
import { compareText, quote } from '../text.js';
import { withoutClocks } from './position.js';

export const STANDARD_SPLITS = ['train', 'validation', 'test'] as const;
export const MAX_SPLITS = 100;

export interface Splitting {
  /** Relative sizes of train, validation and test. */
  splits: number[];
  split_seed: number;
}

export const SPLIT_FLAGS = ['--splits', '--split-seed'];

export const DEFAULT_SPLITTING: Splitting = { splits: [96, 2, 2], split_seed: 0 };

/** Pinned by test vectors: a change would move games between the splits of released datasets. */
export function splitOfGame(gameId: string, { splits, split_seed }: Splitting): string {
  const fraction = Number.parseInt(hash('sha256', `${split_seed}:${gameId}`).slice(0, 12), 16) / 2 ** 48;
  const [train = 0, validation = 0, test = 0] = splits;
  const point = fraction * (train + validation + test);
  return point < train ? 'train' : point < train + validation ? 'validation' : 'test';
}

/** The id of a position that comes without a game. */
export function gameIdOfPosition(fen: string): string {
  return hash('sha256', withoutClocks(fen)).slice(0, 16);
}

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
