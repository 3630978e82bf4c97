// The recipe: its keys and defaults, how users' choices make one, and how two of them differ.

import * as z from 'zod';
import { InputError } from '../errors.js';
import { quote } from '../text.js';

export const SHA256 = z.string().regex(/^[0-9a-f]{64}$/);

/** Text that cannot end a UCI command early. */
export const UCI_TEXT = z
  .string()
  .max(1000)
  .regex(/^[ -~\u00a0-\uffff]*$/);

const engineOptionSchema = z.strictObject({
  name: UCI_TEXT.min(1),
  value: UCI_TEXT.describe('For an option that names files, their base names'),
  sha256: SHA256.optional().describe('Digest of the files, for an option that names files'),
});

/** Everything but the position and the engine that decides a row. Keys are in the order in which shards embed them. */
export const recipeSchema = z
  .strictObject({
    version: z.literal(1),
    nodes: z.int().min(1).max(1e12).nullable().describe('Node budget of the root search; null with nodes_per_move'),
    nodes_per_move: z.int().min(1).max(1e9).nullable().describe('Node budget per legal move, in place of nodes'),
    multipv: z.union([z.int().min(1).max(256), z.literal('all')]).describe('Lines searched'),
    temperature: z.number().positive().describe('Softmax temperature'),
    cp_scale: z.number().positive().describe('q = tanh(score_cp / cp_scale)'),
    pv_plies: z.int().min(0).max(256).describe('Most plies in the principal variation'),
    child_eval: z.enum(['quiescence', 'static']).describe('Depth-0 score of the unsearched moves'),
    search_played: z.boolean().describe("Whether the plan's played_move always gets a search"),
    threads: z.int().min(1).max(1024).describe('Threads per engine'),
    hash_mb: z.int().min(1).max(1048576).describe('Hash size per engine'),
    chess960: z.boolean().describe('Whether castling follows Chess960'),
    cap_unsearched: z
      .boolean()
      .describe("Whether an unsearched move's q is held at or below the worst searched line's"),
    prefer_mates: z.boolean().describe('Whether a mate has q = sign(mate_distance) + 1 / mate_distance in the policy'),
    engine_options: z.array(engineOptionSchema).max(100).describe('Further UCI options, by name'),
  })
  .refine(({ nodes, nodes_per_move }) => (nodes === null) !== (nodes_per_move === null), {
    path: ['nodes'],
    error: 'exactly one of nodes and nodes_per_move must be set',
  });

export type Recipe = z.infer<typeof recipeSchema>;
export type RecordedOption = z.infer<typeof engineOptionSchema>;

export const DEFAULT_RECIPE: Recipe = {
  version: 1,
  nodes: 10_000,
  nodes_per_move: null,
  multipv: 8,
  temperature: 0.12,
  cp_scale: 600,
  pv_plies: 12,
  child_eval: 'quiescence',
  search_played: false,
  threads: 1,
  hash_mb: 1,
  chess960: false,
  cap_unsearched: false,
  prefer_mates: false,
  engine_options: [],
};

/** Budgets by name. docs/performance.md has what they cost and give. */
export const PRESETS = {
  bulk: { nodes: 500, multipv: 1 },
  fast: { nodes: 2000, multipv: 1 },
  deep: { nodes: 100_000, multipv: 'all' },
} as const;

export const TYPICAL_LEGAL_MOVES = 32;

/** A small hash, because clearing it before every position costs time. */
export function defaultHashMb(budget: Budget): number {
  const nodes = nodeBudget(budget, TYPICAL_LEGAL_MOVES);
  return Math.min(1024, 2 ** Math.ceil(Math.log2(Math.max(1, nodes / 65_536))));
}

type CamelCase<Key> = Key extends `${infer Head}_${infer Tail}` ? `${Head}${Capitalize<CamelCase<Tail>>}` : Key;

type ChosenKey = Exclude<keyof Recipe, 'version' | 'engine_options'>;

/** A recipe's keys as users give them. What is left out takes its default. `nodesPerMove` replaces `nodes`. */
export type RecipeChoices = { [Key in ChosenKey as CamelCase<Key>]?: NonNullable<Recipe[Key]> | undefined } & {
  /** Gives `nodes` and `multipv` other defaults. */
  preset?: keyof typeof PRESETS | undefined;
};

const camelCase = (key: string): string => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

export function makeRecipe(choices: RecipeChoices, engine_options: RecordedOption[] = []): Recipe {
  const { preset } = choices;
  if (preset !== undefined && !Object.hasOwn(PRESETS, preset))
    throw new InputError(
      `there is no preset ${quote(String(preset))}. Choose among ${Object.keys(PRESETS).join(', ')}.`,
    );
  const defaults = { ...DEFAULT_RECIPE, ...(preset && PRESETS[preset]) };
  const { nodes = defaults.nodes, nodesPerMove = null } = choices;
  const budget = { nodes: nodesPerMove === null ? nodes : null, nodes_per_move: nodesPerMove };
  const recipe: Record<string, unknown> = { ...defaults, hash_mb: defaultHashMb(budget) };
  for (const key of Object.keys(recipe)) {
    const choice: unknown = Reflect.get(choices, camelCase(key));
    if (choice !== undefined) recipe[key] = choice;
  }
  const parsed = recipeSchema.safeParse({ ...recipe, ...budget, version: defaults.version, engine_options });
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new InputError(`the recipe's ${issue?.path.join('.')} is not valid. ${issue?.message}.`);
}

export function flagOf(key: string): string {
  return key === 'engine_options' ? '--engine-option' : `--${key.replaceAll('_', '-')}`;
}

/** Settings that are applied to stored scores, and so need no new search. */
export const AFTER_THE_SEARCH: (keyof Recipe)[] = ['temperature', 'cp_scale', 'cap_unsearched', 'prefer_mates'];

const shown = (value: unknown): string => (value === null ? 'not given' : JSON.stringify(value));

/** One phrase per setting that differs, such as `--nodes was 10000, now 500`. */
export function recipeDifferences(before: Recipe, now: Recipe, ignored: (keyof Recipe)[] = []): string[] {
  return (Object.keys(recipeSchema.shape) as (keyof Recipe)[])
    .filter((key) => !ignored.includes(key))
    .map((key) => [key, shown(before[key]), shown(now[key])] as const)
    .filter(([, was, is]) => was !== is)
    .map(([key, was, is]) => `${flagOf(key)} was ${was}, now ${is}`);
}

export interface Budget {
  nodes: number | null;
  nodes_per_move: number | null;
}

export function nodeBudget({ nodes, nodes_per_move }: Budget, legalMoves: number): number {
  return nodes ?? (nodes_per_move ?? 1) * legalMoves;
}
