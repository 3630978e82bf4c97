import { DEFAULT_RECIPE, flagOf, type Recipe } from '../recipe/recipe.js';
import { type DatasetManifest, usesBundledEngine } from '../store/manifest.js';
import { printable, shellWord } from '../text.js';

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
] as const;

function flagsOf(recipe: Recipe, keys: readonly (keyof Recipe)[]): string[] {
  return keys.flatMap((key) => {
    const value = recipe[key];
    return value === true ? [flagOf(key)] : value === false || value === null ? [] : [`${flagOf(key)} ${value}`];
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

/** The shell command that makes this dataset again. */
export function regenerationCommand(manifest: DatasetManifest): string {
  const { recipe, splitting, input_plan } = manifest;

  const repairs = flagsOf(recipe, ['cap_unsearched', 'prefer_mates']);
  const labelling = wrap([
    'gen-policy',
    `--input-plan ${shellWord(printable(input_plan.file))}`,
    `--output ${repairs.length ? 'labelled' : 'dataset'}`,
    `--stockfish ${usesBundledEngine(manifest) ? 'bundled' : 'stockfish'}`,
    ...flagsOf(recipe, [...ALWAYS_SHOWN, 'chess960']),
    ...(recipe.cp_scale === DEFAULT_RECIPE.cp_scale ? [] : flagsOf(recipe, ['cp_scale'])),
    ...recipe.engine_options.map(({ name, value }) => `--engine-option ${shellWord(`${name}=${value}`)}`),
    `--splits ${splitting.splits.join(',')}`,
    `--split-seed ${splitting.split_seed}`,
    `--shard-rows ${manifest.shard_rows}`,
    ...(manifest.part ? [`--part ${manifest.part.index}/${manifest.part.count}`] : []),
    ...(manifest.rejected_rows ? ['--skip-invalid'] : []),
    ...(manifest.license ? [`--license ${manifest.license}`] : []),
  ]);
  return repairs.length
    ? `${labelling}\ngen-policy retarget labelled --output dataset ${repairs.join(' ')}`
    : labelling;
}
