import { join } from 'node:path';
import { z } from 'zod';
import { SPLIT_NAME } from '../chess/splits.js';
import { SCHEMA_VERSION } from '../dataset/schema.js';
import { InputError, messageOf } from '../errors.js';
import { readIfPresent, statIfPresent } from '../io/files.js';
import type { RowRange } from '../plan-row.js';
import { buildSchema } from '../recipe/build.js';
import { recipeSchema, SHA256 } from '../recipe/recipe.js';
import { printable } from '../text.js';

export const MANIFEST_FILE = 'manifest.json';
export const CARD_FILE = 'README.md';
export const REJECTED_FILE = 'rejected.jsonl';
export const WORK_FOLDER = '.work';

/** The only names that a manifest may give, so that a downloaded one cannot point outside its folder. */
export const SHARD_FILE = /^data\/[A-Za-z0-9_]{1,64}-[0-9]{5,10}-of-[0-9]{5,10}\.parquet$/;

export const LICENSE_ID = /^[a-z0-9][a-z0-9.+-]{0,63}$/;

const MAX_MANIFEST_BYTES = 256 << 20;

const count = z.int().min(0);
const splitName = z.string().regex(SPLIT_NAME);
const counts = z.record(z.string(), count);

const shardSchema = z.object({
  file: z.string().regex(SHARD_FILE).describe('Relative to the dataset folder'),
  split: splitName,
  rows: z.int().min(1),
  bytes: count,
  sha256: SHA256,
});

const summarySchema = z.object({
  legal_moves: count.describe('Over all rows'),
  searched_moves: count.describe('Over all rows'),
  best_move_not_top: count.describe("Rows whose best_move is not the policy's top move"),
  zero_weight: counts.describe('Rows by zero_weight_reason'),
  phases: counts,
  sources: counts,
});

export const manifestSchema = z
  .object({
    schema_version: z.literal(SCHEMA_VERSION),
    generator: z.object({ name: z.literal('gen-policy'), version: z.string().max(100) }),
    recipe: recipeSchema,
    deterministic: z.boolean().describe('Whether the same plan, recipe and engine give the same bytes'),
    input_plan: z.object({ file: z.string().max(1000), sha256: SHA256, rows: count }),
    splitting: z
      .object({ splits: z.array(z.number().min(0)).length(3), split_seed: z.int() })
      .describe('How games without a given split got one'),
    part: z
      .object({ index: z.int().min(1), count: z.int().min(1).max(1e6), first_row: count, end_row: count })
      .optional()
      .describe('Only in one part of a job array, which holds the plan rows from first_row up to end_row'),
    shard_rows: z.int().min(1),
    license: z.string().regex(LICENSE_ID).optional().describe('As the Hub names licences'),
    parent: z.object({ manifest_sha256: SHA256 }).optional().describe('The dataset that this one was retargeted from'),
    engine_builds: z.array(
      buildSchema.extend({
        rows: count,
        row_ranges: z
          .array(z.object({ split: splitName, first_row: count, end_row: count }))
          .describe('This build labelled the rows of the split with first_row <= plan_index < end_row'),
      }),
    ),
    rows: count,
    rejected_rows: count,
    rejected_sha256: SHA256.optional().describe('Of rejected.jsonl'),
    splits: z.record(splitName, z.object({ rows: z.int().min(1), games: z.int().min(1) })),
    extra_columns: z.array(z.object({ name: z.string(), type: z.string() })).describe('Passed through from the plan'),
    summary: summarySchema,
    shards: z.array(
      shardSchema.extend({
        first_row: count.describe('The first plan_index'),
        end_row: count.describe('One past the last plan_index'),
      }),
    ),
  })
  .meta({ title: 'gen-policy dataset manifest' });

export type Manifest = z.infer<typeof manifestSchema>;
export type Shard = Manifest['shards'][number];
export type Summary = Manifest['summary'];

/** Later versions may add keys, so the published schema allows unknown ones. */
export function manifestJsonSchema(): unknown {
  return z.toJSONSchema(manifestSchema, { io: 'input' });
}

/** The manifest is there, but is not one that this version can use. */
export class BadManifest extends InputError {}

export function parseManifest<Shape>(path: string, text: string, schema: z.ZodType<Shape>): Shape {
  let json: { schema_version?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new BadManifest(`${path} is not valid JSON (${printable(messageOf(error))}). Restore it from a copy.`);
  }
  if (Number(json?.schema_version) > SCHEMA_VERSION) {
    throw new BadManifest(`${path} has a newer format than this version reads. Upgrade gen-policy.`);
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, 3).map((issue) => `${issue.path.join('.')}: ${issue.message}`);
  throw new BadManifest(`${path} does not match the manifest schema (${printable(issues.join('; '))}).`);
}

export async function readManifestText(folder: string): Promise<string | undefined> {
  const path = join(folder, MANIFEST_FILE);
  const stats = statIfPresent(path);
  if (stats && (!stats.isFile() || stats.size > MAX_MANIFEST_BYTES)) {
    throw new BadManifest(`${path} is not a file of at most 256 MiB, so it is no manifest of ours.`);
  }
  return readIfPresent(path);
}

/** `export` and `tokenize` write manifests too, which begin by saying so. */
export function trainingKindOf(text: string): string | undefined {
  return /^\s*\{\s*"schema_version":\s*\d+,\s*"kind":\s*"(export|tokens)"/.exec(text)?.[1];
}

export async function findManifest(folder: string): Promise<Manifest | undefined> {
  const text = await readManifestText(folder);
  const kind = trainingKindOf(text ?? '');
  if (kind) {
    throw new BadManifest(
      `${folder} holds ${kind === 'export' ? 'an export' : 'tokens'}, not scores. This command needs a folder that labelling wrote.`,
    );
  }
  return text === undefined ? undefined : parseManifest(join(folder, MANIFEST_FILE), text, manifestSchema);
}

export function whyNoManifest(folder: string): string {
  if (!statIfPresent(folder)?.isDirectory()) return `${folder} is not a folder. Give the folder of a dataset.`;
  if (statIfPresent(join(folder, WORK_FOLDER))) return `${folder} is unfinished. Run the command that began it again.`;
  return `${folder} has no ${MANIFEST_FILE}, so it is not a finished gen-policy dataset.`;
}

export async function readManifest(folder: string): Promise<Manifest> {
  const manifest = await findManifest(folder);
  if (!manifest) throw new InputError(whyNoManifest(folder));
  return manifest;
}

export function refusePart(folder: string, { part }: Manifest, verb: string): void {
  if (!part) return;
  throw new InputError(
    `${folder} is only part ${part.index} of ${part.count}. ${verb} what \`gen-policy merge\` makes of all parts.`,
  );
}

export function shardFile(split: string, index: number, count: number): string {
  const padded = (number: number): string => String(number).padStart(5, '0');
  return `data/${split}-${padded(index)}-of-${padded(count)}.parquet`;
}

/** The Hub allows 10,000 files in a folder. */
export function defaultShardRows(planRows: number): number {
  return 25_000 * (Math.floor(planRows / (25_000 * 5000)) + 1);
}

export function usesBundledEngine({ engine_builds }: Manifest): boolean {
  return engine_builds.every(({ name }) => name.startsWith('Stockfish 19 WASM'));
}

/** The plan rows that a dataset accounts for. */
export function rangeOf({ input_plan, part }: Pick<Manifest, 'input_plan' | 'part'>): RowRange {
  return { first: part?.first_row ?? 0, end: part?.end_row ?? input_plan.rows };
}
