// The manifest of every kind of output folder, as one union.

import * as z from 'zod';
import type { RowRange } from '../io/ranges.js';
import { buildSchema, isBundledName } from '../recipe/build.js';
import { recipeSchema, SHA256 } from '../recipe/recipe.js';
import { holdoutSchema, inputSchema, sharesSchema } from '../splits/holdout.js';
import { SPLIT_NAME } from '../splits/names.js';
import { samplingSchema, selectionSchema } from './provenance.js';

export const SCHEMA_VERSION = 1;

export const MANIFEST_FILE = 'manifest.json';
/** Retargeted data of another tool has its manifest under this name, so that nothing takes it for a dataset of ours. */
export const RETARGET_FILE = 'retarget.json';
export const CARD_FILE = 'README.md';
export const REJECTED_FILE = 'rejected.jsonl';
export const VOCABULARY_FILE = 'vocab.json';
export const WORK_FOLDER = '.work';

/** The only names that a manifest may give, so that a downloaded one cannot point outside its folder. */
export const SHARD_FILE = /^data\/[A-Za-z0-9_]{1,64}-[0-9]{5,10}-of-[0-9]{5,10}\.parquet$/;
/** An export's shards end as its format has it, and may lie in a folder for each split. */
export const ANY_SHARD_FILE = /^data\/(\w{1,64}\/)?\w{1,64}-\d{5,10}-of-\d{5,10}\.(parquet|gz|plain|txt)$/;

export const EXPORT_FORMATS = ['parquet', 'lc0', 'plain', 'bullet'] as const;

export const TOKEN_FILE = /^(train|validation|test)\.((offsets\.|ratings\.|result\.)?bin|(ids|players)\.txt)$/;

/** What `tokenize --with` can add. */
export const TOKEN_ADDITIONS = ['ratings', 'result'] as const;

export type TokenAddition = (typeof TOKEN_ADDITIONS)[number];

export const LICENSE_ID = /^[a-z0-9][a-z0-9.+-]{0,63}$/;

const count = z.int().min(0);
const splitName = z.string().regex(SPLIT_NAME);

/** As `z.record`, which drops a key named `__proto__`. A user's split or phase can have that name. */
function recordOf<Value>(key: z.ZodString, value: z.ZodType<Value>): z.ZodType<Record<string, Value>> {
  const { $schema: _dialect, ...shape } = z.toJSONSchema(z.record(key, value), { io: 'input' });
  const asMap = (given: unknown): unknown =>
    given && typeof given === 'object' && !Array.isArray(given) ? new Map(Object.entries(given)) : given;
  return z
    .unknown()
    .meta(shape)
    .transform(asMap)
    .pipe(z.map(key, value))
    .transform((entries) => Object.fromEntries(entries));
}

const counts = recordOf(z.string(), count);

const generator = z.object({ name: z.literal('gen-policy'), version: z.string().max(100) });

const fileSchema = z.object({ file: z.string().regex(/^(data\/)?\w[\w.-]{0,120}$/), bytes: count, sha256: SHA256 });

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

const datasetSchema = z
  .object({
    schema_version: z.literal(SCHEMA_VERSION),
    generator,
    recipe: recipeSchema,
    deterministic: z.boolean().describe('Whether the same plan, recipe and engine give the same bytes'),
    input_plan: z.object({ file: z.string().max(1000), sha256: SHA256, rows: count }),
    plan_reader: z
      .literal([2, 3])
      .optional()
      .describe(
        'Only for a plan of text or of puzzles that was not read by the rules of 0.1.0; 3 for puzzles without ids',
      ),
    game_column: z
      .string()
      .optional()
      .describe("Only if the plan's games were named by another column than source_game_id"),
    holdout: holdoutSchema.optional().describe('What is held out. Releases before 0.3.0 did not write it'),
    splitting: z
      .object({ splits: sharesSchema, split_seed: z.int() })
      .describe('How games without a given split got one'),
    splits_from_plan: z
      .literal(true)
      .optional()
      .describe('Only if the plan gave every row its split, so that splitting was never used'),
    part: z
      .object({ index: z.int().min(1), count: z.int().min(1).max(1e6), first_row: count, end_row: count })
      .optional()
      .describe('Only in one part of a job array, which holds the plan rows from first_row up to end_row'),
    shard_rows: z.int().min(1),
    license: z.string().regex(LICENSE_ID).optional().describe('As the Hub names licences'),
    parent: z.object({ manifest_sha256: SHA256 }).optional().describe('The dataset that this one was retargeted from'),
    sampling: samplingSchema.optional().describe('Only if the plan says how it was sampled'),
    selection: selectionSchema
      .optional()
      .describe(
        'Only if the rows were selected from other datasets; there is then no plan, and input_plan hashes the selecting',
      ),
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
    splits: recordOf(splitName, z.object({ rows: z.int().min(1), games: z.int().min(1) })),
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

const ofDataset = datasetSchema.shape;

const vocabulary = z.object({ name: z.string(), size: count, mirrors_black: z.boolean(), sha256: SHA256 });

const policy = z.object({
  temperature: z.number().positive(),
  cp_scale: z.number().positive(),
  cap_unsearched: z.boolean(),
  prefer_mates: z.boolean(),
});

/** The other tool's files that the labels were first read from. */
const labelsFrom = z.array(inputSchema);

const exportSchema = z.object({
  schema_version: ofDataset.schema_version,
  kind: z.literal('export'),
  generator,
  /** Absent for Parquet. */
  format: z.enum(EXPORT_FORMATS).exclude(['parquet']).optional(),
  vocabulary: vocabulary.optional(),
  /** Of our labels, an export has `parent` and `recipe`. Of another tool's, it has `labels_from` and `policy`. */
  parent: ofDataset.parent,
  recipe: recipeSchema.optional(),
  labels_from: labelsFrom.optional(),
  policy: policy.optional(),
  engines: z.array(z.object({ engine_id: z.string(), name: z.string(), rows: count })),
  license: ofDataset.license,
  holdout: ofDataset.holdout,
  rows: count,
  /** These four count rows, in a format that has no nulls. */
  left_out: counts.optional(),
  unknown_results: count.optional(),
  unknown_wdl: count.optional(),
  unknown_history: count.optional(),
  splits: ofDataset.splits,
  additions: z.array(z.string()).optional(),
  extra_columns: ofDataset.extra_columns,
  shards: z.array(ofDataset.shards.element.extend({ file: z.string().regex(ANY_SHARD_FILE) })),
  files: z.array(fileSchema),
});

const tokensSchema = z.object({
  schema_version: ofDataset.schema_version,
  kind: z.literal('tokens'),
  generator,
  vocabulary,
  sources: z.array(z.object({ file: z.string(), bytes: count.optional() })),
  filters: z.record(z.string(), z.unknown()),
  holdout: ofDataset.holdout,
  splitting: ofDataset.splitting,
  games_read: count,
  games_kept: count,
  games_rejected: counts,
  tokens: count,
  splits: z.record(splitName, z.object({ games: count, tokens: count })),
  files: z.array(fileSchema),
});

const retargetedSchema = z.object({
  generator,
  policy,
  license: ofDataset.license,
  labels_from: labelsFrom.optional(),
  holdout: ofDataset.holdout,
  parent: z.object({ shard_digest: SHA256 }),
  rows: count,
  // In this manifest, `file` is a shard's last key.
  shards: z.array(shardSchema.omit({ file: true }).extend({ file: shardSchema.shape.file })),
});

/** What `select` makes of another tool's labels: our columns, but no recipe and no engine. */
const foreignSchema = z.object({
  schema_version: ofDataset.schema_version,
  kind: z.literal('foreign'),
  generator,
  labels_from: labelsFrom,
  policy,
  license: ofDataset.license,
  holdout: holdoutSchema,
  selection: selectionSchema,
  rows: count,
  splits: ofDataset.splits,
  extra_columns: ofDataset.extra_columns,
  shards: ofDataset.shards,
});

/** What a dataset and a part both say of themselves. */
export type DatasetFields = z.infer<typeof datasetSchema>;
export type Shard = DatasetFields['shards'][number];
export type Summary = DatasetFields['summary'];
export type FileRecord = z.infer<typeof fileSchema>;

export type PartManifest = DatasetFields & { kind: 'part'; part: NonNullable<DatasetFields['part']> };
/** A folder that labelling wrote: a whole dataset, or one part of it. */
export type DatasetManifest = (DatasetFields & { kind: 'dataset'; part?: undefined }) | PartManifest;
export type ExportManifest = z.infer<typeof exportSchema>;
export type TokensManifest = z.infer<typeof tokensSchema>;
export type RetargetedManifest = z.infer<typeof retargetedSchema> & { kind: 'retargeted' };
export type ForeignManifest = z.infer<typeof foreignSchema>;
export type Manifest = DatasetManifest | ExportManifest | TokensManifest | RetargetedManifest | ForeignManifest;

/** A dataset, a part and retargeted data store no `kind`. They are told by their file's name and their `part`. */
export const KINDS = {
  dataset: { file: MANIFEST_FILE, schema: datasetSchema, contents: 'a dataset' },
  part: { file: MANIFEST_FILE, schema: datasetSchema, contents: 'a part' },
  export: { file: MANIFEST_FILE, schema: exportSchema, contents: 'an export' },
  tokens: { file: MANIFEST_FILE, schema: tokensSchema, contents: 'tokens' },
  retargeted: { file: RETARGET_FILE, schema: retargetedSchema, contents: "another tool's retargeted data" },
  foreign: { file: MANIFEST_FILE, schema: foreignSchema, contents: "another tool's labels" },
} satisfies Record<Manifest['kind'], { file: string; schema: z.ZodType; contents: string }>;

export function isDataset(manifest: Manifest): manifest is DatasetManifest {
  return manifest.kind === 'dataset' || manifest.kind === 'part';
}

export function isForeign(manifest: Manifest): manifest is ForeignManifest | RetargetedManifest {
  return manifest.kind === 'foreign' || manifest.kind === 'retargeted';
}

export function datasetManifest(fields: DatasetFields): DatasetManifest {
  const { part, ...whole } = datasetSchema.parse(fields);
  return part ? { ...whole, kind: 'part', part } : { ...whole, kind: 'dataset' };
}

/** The file's text. Its keys are in the schema's order. */
export function manifestText(manifest: Manifest): string {
  return `${JSON.stringify(KINDS[manifest.kind].schema.parse(manifest), null, 2)}\n`;
}

/** Later versions may add keys, so the published schema allows unknown ones. */
export function manifestJsonSchema(): unknown {
  return z.toJSONSchema(datasetSchema, { io: 'input' });
}

/** The Hub allows 10,000 files in a folder. */
export function defaultShardRows(planRows: number): number {
  return 25_000 * (Math.floor(planRows / (25_000 * 5000)) + 1);
}

export function usesBundledEngine({ engine_builds }: DatasetManifest): boolean {
  return engine_builds.every(({ name }) => isBundledName(name));
}

/** One of `count` contiguous slices of a plan, from 1. */
export type Part = Pick<PartManifest['part'], 'index' | 'count'>;

export function partOf({ index, count }: Part, planRows: number): PartManifest['part'] {
  const boundary = (parts: number): number => Math.floor((planRows * parts) / count);
  return { index, count, first_row: boundary(index - 1), end_row: boundary(index) };
}

/** The plan rows that a dataset accounts for. */
export function rangeOf({ input_plan, part }: Pick<DatasetFields, 'input_plan' | 'part'>): RowRange {
  return { first: part?.first_row ?? 0, end: part?.end_row ?? input_plan.rows };
}
