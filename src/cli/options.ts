// The options that several commands share, and the parsers of their values.

import { Command, InvalidArgumentError, Option } from 'commander';
import type { Log } from '../context.js';
import { InputError } from '../errors.js';
import { parseEngineOptions } from '../labeller/engine-options.js';
import type { EngineChoice } from '../labeller/start.js';
import type { LiveOption } from '../labeller/usable-options.js';
import {
  DEFAULT_RECIPE,
  makeRecipe,
  PRESETS,
  type Recipe,
  type RecipeChoices,
  recipeSchema,
} from '../recipe/recipe.js';
import { DEFAULT_SPLITTING, type SplitRule, type Splitting, UNITS } from '../splits/deal.js';
import { LICENSE_ID } from '../store/manifest.js';
import { repeatableOption } from './given-flags.js';

export interface EngineFlags extends EngineChoice {
  engineOption?: string[];
}

export type RecipeFlags = EngineFlags & RecipeChoices;

export interface SplitFlags {
  splits: number[];
  splitSeed: number;
}

function lineCount(text: string): Recipe['multipv'] {
  if (text === 'all') return text;
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 256) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 to 256, or "all".');
}

export const REPAIRS = {
  capUnsearched: "hold an unsearched move's q at or below the worst searched line's",
  preferMates: 'put a faster mate above a slower one and above any centipawn score',
};

/** `--preset`, and the `--nodes` that overrides it. */
export function addBudgetOptions(command: Command): Command {
  const meanings = Object.entries(PRESETS).map(
    ([name, { nodes, multipv }]) => `${name} is --multipv ${multipv} --nodes ${nodes}`,
  );
  const preset = new Option('--preset <name>', `${meanings.join(', ')}; other flags override it`);
  return command
    .addOption(preset.choices(Object.keys(PRESETS)))
    .option('--nodes <n>', `node budget of the root search (default: ${DEFAULT_RECIPE.nodes})`, wholeNumber(1, 1e12));
}

export function addRecipeOptions(command: Command): Command {
  const defaults = DEFAULT_RECIPE;
  return addBudgetOptions(command.optionsGroup('Recipe:'))
    .addOption(
      new Option('--nodes-per-move <n>', 'a budget of this many nodes per legal move, in place of --nodes')
        .argParser(wholeNumber(1, 1e9))
        .conflicts('nodes'),
    )
    .option('--multipv <n>', `lines to search, or "all" for every legal move (default: ${defaults.multipv})`, lineCount)
    .option('--temperature <t>', 'softmax temperature', positiveNumber, defaults.temperature)
    .option('--cp-scale <cp>', 'the scale in q = tanh(cp / scale)', positiveNumber, defaults.cp_scale)
    .option('--cap-unsearched', REPAIRS.capUnsearched)
    .option('--prefer-mates', REPAIRS.preferMates)
    .option('--pv-plies <n>', 'length of the stored principal variation', wholeNumber(0, 256), defaults.pv_plies)
    .addOption(
      new Option('--child-eval <mode>', 'depth-0 score of the unsearched moves')
        .choices(recipeSchema.shape.child_eval.options)
        .default(defaults.child_eval),
    )
    .option('--threads <n>', 'threads per engine; above 1, labels are not reproducible', wholeNumber(1, 1024), 1)
    .option(
      '--hash-mb <mb>',
      'hash per engine (default: 1 per 65,536 nodes, as a power of two)',
      wholeNumber(1, 1048576),
    )
    .option('--chess960', 'positions are Chess960; castling is spelled king takes rook');
}

export function stockfishOption(): Option {
  return new Option(
    '--stockfish <path>',
    'a Stockfish, or "bundled" (default: STOCKFISH_PATH, else the more recent of an installed one and bundled)',
  );
}

export function addEngineOptions(command: Command, workers = 'engine processes'): Command {
  return command
    .optionsGroup('Engine:')
    .addOption(stockfishOption())
    .option(
      '--workers <n>',
      `${workers}; never changes the result (default: from cores and memory)`,
      wholeNumber(1, 1024),
    )
    .addOption(
      repeatableOption('--engine-option <name=value>', 'a UCI option such as SyzygyPath, as part of the recipe'),
    )
    .option(
      '--engine-timeout <seconds>',
      'when to retry a search on a fresh engine (default: from --nodes)',
      positiveNumber,
    );
}

/** For an engine that chooses one move. */
export function addSearchOptions(command: Command): Command {
  return command
    .optionsGroup('Engines:')
    .option('--nodes <n>', 'nodes for each move', wholeNumber(1, 1e12), DEFAULT_RECIPE.nodes)
    .addOption(
      new Option('--movetime <ms>', 'time for each move, in place of --nodes; results then vary from run to run')
        .argParser(wholeNumber(1, 1e9))
        .conflicts('nodes'),
    )
    .option('--engine-timeout <seconds>', 'when a search counts as stalled (default: from its limit)', positiveNumber);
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
      `seed of the hash that deals the splits ${otherwise(DEFAULT_SPLITTING.split_seed)}`,
      wholeNumber(0),
    )
    .addOption(new Option('--split-by <unit>', `what no two splits share ${otherwise('game')}`).choices(UNITS));
}

export function askedRule({ splits, splitSeed, splitBy }: RuleFlags): Partial<SplitRule> {
  return { splits, split_seed: splitSeed, split_by: splitBy };
}

/** The flags that functions such as `addEngineOptions` add. */
export function flagsAddedBy(...adders: ((command: Command) => Command)[]): string[] {
  return adders.flatMap((add) => add(new Command()).options.flatMap(({ long }) => long ?? []));
}

export function splittingOf(flags: SplitFlags): Splitting {
  return { splits: flags.splits, split_seed: flags.splitSeed };
}

export async function recipeOf(flags: RecipeFlags, log: Log): Promise<{ recipe: Recipe; engineOptions: LiveOption[] }> {
  if (flags.multipv && (flags.nodes ?? flags.nodesPerMove)) log.noEffect(['--preset'], 'when flags override all of it');
  const { live, recorded } = await parseEngineOptions(flags.engineOption ?? []);
  return { recipe: makeRecipe(flags, recorded), engineOptions: live };
}

export interface QueueFlags {
  /** True when the flag has no value. */
  queue?: string | true;
}

export function queueUrl({ queue }: QueueFlags): string {
  const url = typeof queue === 'string' ? queue : process.env.GEN_POLICY_QUEUE;
  if (url) return url;
  throw new InputError('no queue was given. Add --queue redis://HOST, or set GEN_POLICY_QUEUE.');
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

/** For choosing moves, where 0 has a meaning. */
export function temperatureOption(meaning: string): Option {
  return new Option('--temperature <t>', `${meaning}; 0 plays the top move`).default(0).argParser((text) => {
    if (text.trim() && Number.isFinite(Number(text)) && Number(text) >= 0) return Number(text);
    throw new InvalidArgumentError('Give a number from 0 up.');
  });
}

/** `verb` begins the help, as in "leave out". */
export function positionsOption(flag: string, verb: string): Option {
  return repeatableOption(
    `${flag} <path>`,
    `${verb} the positions and games of this suite, puzzle file, plan, dataset, token folder or game file`,
  );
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
      `Give a whole number from ${min} ${max === Number.MAX_SAFE_INTEGER ? 'up' : `to ${max}`}.`,
    );
  };
}

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError('Give a number above 0.');
}

/** Three relative sizes, such as `96,2,2`. */
export function threeShares(text: string): number[] {
  const shares = text.split(',').map((part) => (part.trim() ? Number(part) : Number.NaN));
  const isValid = shares.length === 3 && shares.every((share) => Number.isFinite(share) && share >= 0);
  if (isValid && shares.some(Boolean)) return shares;
  throw new InvalidArgumentError('Give three numbers with commas between them, not all 0.');
}
