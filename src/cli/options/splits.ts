// Options that decide what is held out.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_SPLITTING, SPLIT_UNITS, type SplitRule, type Splitting } from '../../splits/assign.js';
import { repeatableOption } from '../given-flags.js';
import { wholeNumber } from './common.js';

export interface SplitFlags {
  splits: number[];
  splitSeed: number;
}

export function addSplitOptions(command: Command): Command {
  return command
    .optionsGroup('Splits:')
    .addOption(
      new Option('--splits <train,validation,test>', 'shares of the games that have no split')
        .argParser(threeShares)
        .default(DEFAULT_SPLITTING.splits, DEFAULT_SPLITTING.splits.join(',')),
    )
    .option(
      '--split-seed <n>',
      'seed of the hash that gives a game its split',
      wholeNumber(0),
      DEFAULT_SPLITTING.split_seed,
    );
}

export interface RuleFlags {
  splits?: number[];
  splitSeed?: number;
  splitBy?: SplitRule['split_by'];
}

/** They have no defaults of their own, since one that is not given is inherited. `from` names what it is inherited from. */
export function addRuleOptions(command: Command, from?: string, shares?: string): Command {
  const otherwise = (value: unknown): string => `(default: ${from ? `as in ${from}, else ` : ''}${value})`;
  return command
    .optionsGroup('Splits:')
    .option(
      '--splits <train,validation,test>',
      shares ?? `shares of the splits ${otherwise(DEFAULT_SPLITTING.splits)}`,
      threeShares,
    )
    .option(
      '--split-seed <n>',
      `seed of the hash that assigns the splits ${otherwise(DEFAULT_SPLITTING.split_seed)}`,
      wholeNumber(0),
    )
    .addOption(new Option('--split-by <unit>', `what no two splits share ${otherwise('game')}`).choices(SPLIT_UNITS));
}

export function askedRule({ splits, splitSeed, splitBy }: RuleFlags): Partial<SplitRule> {
  return { splits, split_seed: splitSeed, split_by: splitBy };
}

export function splittingOf(flags: SplitFlags): Splitting {
  return { splits: flags.splits, split_seed: flags.splitSeed };
}

/** `verb` begins the help, as in "leave out". */
export function positionsOption(flag: string, verb: string): Option {
  return repeatableOption(
    `${flag} <path>`,
    `${verb} the positions and games of this suite, puzzle file, plan, dataset, token folder or game file`,
  );
}

/** Three relative sizes, such as `96,2,2`. */
export function threeShares(text: string): number[] {
  const shares = text.split(',').map((part) => (part.trim() ? Number(part) : Number.NaN));
  const isValid = shares.length === 3 && shares.every((share) => Number.isFinite(share) && share >= 0);
  if (isValid && shares.some(Boolean)) return shares;
  throw new InvalidArgumentError('Give three numbers with commas between them, not all 0.');
}
