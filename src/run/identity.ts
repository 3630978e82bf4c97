import { InputError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import type { Plan } from '../plan/plan.js';
import type { Build } from '../recipe/build.js';
import { recipeDifferences, recipeSchema } from '../recipe/recipe.js';
import type { Manifest } from '../store/manifest.js';
import { plural, printable } from '../text.js';
import { partOf, type RunOptions } from './options.js';

/** What must stay the same for a run to continue. */
export type RunIdentity = Pick<Manifest, 'input_plan' | 'recipe' | 'splitting' | 'part'>;

export function identityOf({ file, sha256, rows }: Plan, { recipe, splitting, part }: RunOptions): RunIdentity {
  return {
    input_plan: { file, sha256, rows },
    recipe: recipeSchema.parse(recipe),
    splitting,
    part: part && partOf(part, rows),
  };
}

/** The plan's name is left out: a plan may be moved or renamed. */
export function runKey({ input_plan, recipe, splitting, part }: RunIdentity): string {
  return sha256(
    JSON.stringify([input_plan.sha256, recipe, splitting.splits, splitting.split_seed, part?.first_row, part?.end_row]),
  );
}

export function identityDifferences(before: RunIdentity, now: RunIdentity): string[] {
  const planOf = ({ input_plan: plan }: RunIdentity): string =>
    `${printable(plan.file)} (${plural(plan.rows, 'row')}, SHA-256 ${plan.sha256.slice(0, 12)})`;
  const sliceOf = ({ part }: RunIdentity): string => (part ? `${part.index}/${part.count}` : 'not given');
  const changed = (what: string, was: unknown, is: unknown): string[] =>
    String(was) === String(is) ? [] : [`${what} was ${was}, now ${is}`];
  return [
    ...(before.input_plan.sha256 === now.input_plan.sha256
      ? []
      : [`the plan was ${planOf(before)}, now ${planOf(now)}`]),
    ...recipeDifferences(before.recipe, now.recipe),
    ...changed('--part', sliceOf(before), sliceOf(now)),
    ...changed('--splits', before.splitting.splits, now.splitting.splits),
    ...changed('--split-seed', before.splitting.split_seed, now.splitting.split_seed),
  ];
}

export function refuseDifferences(folder: string, differences: string[]): void {
  if (!differences.length) return;
  throw new InputError(
    `${folder} holds labels from another plan or recipe:\n${differences.map((line) => `  ${line}`).join('\n')}\n` +
      'Use the earlier settings, or choose another --output.',
  );
}

export const describeEngine = ({ name, engine_id }: Build): string => `${printable(name)} (engine_id ${engine_id})`;

/** Another build with the same `engine_id` gives the same labels, so only another id needs the user's word. */
export function refuseEngineChange(folder: string, before: readonly Build[], now: Build, wayOut: string): void {
  const [first] = before;
  if (!first || before.some((build) => build.engine_id === now.engine_id)) return;
  throw new InputError(
    `${folder} was labelled by ${describeEngine(first)}, but this is a different engine, ${describeEngine(now)}. ` +
      `Give the first with --stockfish, or ${wayOut}.`,
  );
}
