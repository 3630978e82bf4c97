// The options that make up a recipe.

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Log } from '../../context.js';
import {
  DEFAULT_RECIPE,
  makeRecipe,
  PRESETS,
  type Recipe,
  type RecipeChoices,
  recipeSchema,
} from '../../recipe/recipe.js';
import { type LiveOption, parseEngineOptions } from '../../teacher/engine-options.js';
import { positiveNumber, wholeNumber } from './common.js';
import type { EngineFlags } from './engine.js';

export type RecipeFlags = EngineFlags & RecipeChoices;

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

export async function recipeOf(flags: RecipeFlags, log: Log): Promise<{ recipe: Recipe; engineOptions: LiveOption[] }> {
  if (flags.multipv && (flags.nodes ?? flags.nodesPerMove)) log.noEffect(['--preset'], 'when flags override all of it');
  const { live, recorded } = await parseEngineOptions(flags.engineOption ?? []);
  return { recipe: makeRecipe(flags, recorded), engineOptions: live };
}
