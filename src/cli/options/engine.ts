// Options that choose engines, and say how they search and play.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../../errors.js';
import { DEFAULT_RECIPE } from '../../recipe/recipe.js';
import type { EngineChoice } from '../../teacher/start.js';
import { repeatableOption } from '../given-flags.js';
import { positiveNumber, wholeNumber } from './common.js';

export interface EngineFlags extends EngineChoice {
  engineOption?: string[];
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

export interface QueueFlags {
  /** True when the flag has no value. */
  queue?: string | true;
}

export function queueUrl({ queue }: QueueFlags): string {
  const url = typeof queue === 'string' ? queue : process.env.GEN_POLICY_QUEUE;
  if (url) return url;
  throw new InputError('no queue was given. Add --queue redis://HOST, or set GEN_POLICY_QUEUE.');
}

/** For choosing moves, where 0 has a meaning. */
export function temperatureOption(): Option {
  const meaning = "0 plays the top move, 1 draws from the player's policy, and more flattens that";
  return new Option('--temperature <t>', meaning).default(0).argParser((text) => {
    if (text.trim() && Number.isFinite(Number(text)) && Number(text) >= 0) return Number(text);
    throw new InvalidArgumentError('Give a number from 0 up.');
  });
}
