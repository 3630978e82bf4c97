import { z } from 'zod';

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
export const recipeSchema = z.strictObject({
  version: z.literal(1),
  nodes: z.int().min(1).max(1e12).describe('Node budget of the root search'),
  multipv: z.union([z.int().min(1).max(256), z.literal('all')]).describe('Lines searched'),
  temperature: z.number().positive().describe('Softmax temperature'),
  cp_scale: z.number().positive().describe('q = tanh(score_cp / cp_scale)'),
  pv_plies: z.int().min(0).max(256).describe('Most plies in the principal variation'),
  child_eval: z.enum(['quiescence', 'static']).describe('Depth-0 score of the unsearched moves'),
  threads: z.int().min(1).max(1024).describe('Threads per engine'),
  hash_mb: z.int().min(1).max(1048576).describe('Hash size per engine'),
  chess960: z.boolean().describe('Whether castling follows Chess960'),
  cap_unsearched: z.boolean().describe("Whether an unsearched move's q is held at or below the worst searched line's"),
  prefer_mates: z.boolean().describe('Whether a mate has q = sign(mate_distance) + 1 / mate_distance in the policy'),
  engine_options: z.array(engineOptionSchema).max(100).describe('Further UCI options, by name'),
});

export type Recipe = z.infer<typeof recipeSchema>;
export type RecordedOption = z.infer<typeof engineOptionSchema>;

export const DEFAULT_RECIPE: Recipe = {
  version: 1,
  nodes: 10_000,
  multipv: 8,
  temperature: 0.12,
  cp_scale: 600,
  pv_plies: 12,
  child_eval: 'quiescence',
  threads: 1,
  hash_mb: 1,
  chess960: false,
  cap_unsearched: false,
  prefer_mates: false,
  engine_options: [],
};

/** A small hash, because clearing it before every position costs time. */
export function defaultHashMb(nodes: number): number {
  return Math.min(1024, 2 ** Math.ceil(Math.log2(Math.max(1, nodes / 65_536))));
}

export function flagOf(key: string): string {
  return key === 'engine_options' ? '--engine-option' : `--${key.replaceAll('_', '-')}`;
}

/** One phrase per setting that differs, such as `--nodes was 10000, now 500`. */
export function recipeDifferences(before: Recipe, now: Recipe, ignored: (keyof Recipe)[] = []): string[] {
  return (Object.keys(recipeSchema.shape) as (keyof Recipe)[])
    .filter((key) => !ignored.includes(key))
    .map((key) => [key, JSON.stringify(before[key]), JSON.stringify(now[key])] as const)
    .filter(([, was, is]) => was !== is)
    .map(([key, was, is]) => `${flagOf(key)} was ${was}, now ${is}`);
}
