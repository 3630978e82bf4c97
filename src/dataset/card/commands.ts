// The commands that make a dataset, written from its manifest.

import { DEFAULT_RECIPE, flagOf, type Recipe } from '../../recipe/recipe.js';
import { type DatasetManifest, usesBundledEngine } from '../../store/manifest.js';
import { printable, shellWord } from '../../text.js';

const ALWAYS_SHOWN = [
  'nodes',
  'nodes_per_move',
  'multipv',
  'temperature',
  'pv_plies',
  'child_eval',
  'search_played',
  'threads',
  'hash_mb',
  'chess960',
  'cap_unsearched',
  'prefer_mates',
] as const;

function flagsOf(recipe: Recipe, keys: readonly (keyof Recipe)[]): string[] {
  return keys.flatMap((key) => {
    const value = recipe[key];
    if (value === false || value === null) return [];
    return value === true ? flagOf(key) : `${flagOf(key)} ${value}`;
  });
}

function wrap(words: string[]): string {
  const lines = [''];
  for (const word of words) {
    const line = lines.pop() ?? '';
    lines.push(...(line.length + word.length > 96 ? [line, `  ${word}`] : [line ? `${line} ${word}` : word]));
  }
  return lines.join(' \\\n');
}

/** To be run in the dataset's folder. A part holds only a slice of its plan, and so needs the plan itself. */
export function regenerationCommands(manifest: DatasetManifest): string {
  const { part, recipe, splitting } = manifest;
  const needsSplits = part && !manifest.splits_from_plan;
  const labelling = wrap([
    'gen-policy',
    `--input-plan ${part ? shellWord(printable(manifest.input_plan.file)) : 'plan.parquet'}`,
    '--output dataset',
    ...flagsOf(recipe, ALWAYS_SHOWN),
    ...(recipe.cp_scale === DEFAULT_RECIPE.cp_scale ? [] : flagsOf(recipe, ['cp_scale'])),
    ...recipe.engine_options.map(({ name, value }) => `--engine-option ${shellWord(`${name}=${value}`)}`),
    ...(needsSplits ? [`--splits ${splitting.splits.join(',')}`, `--split-seed ${splitting.split_seed}`] : []),
    ...(part ? [`--part ${part.index}/${part.count}`] : []),
    `--stockfish ${usesBundledEngine(manifest) ? 'bundled' : 'stockfish'}`,
    `--shard-rows ${manifest.shard_rows}`,
    ...(manifest.rejected_rows ? ['--skip-invalid'] : []),
    ...(manifest.license ? [`--license ${manifest.license}`] : []),
  ]);
  const restoring = `gen-policy plan --keep . --output plan.parquet${recipe.chess960 ? ' --chess960' : ''}`;
  return part ? labelling : `${restoring}\n${labelling}`;
}
