// Where rows came from: what `plan` sampled and how, or what `select` made of which datasets.

import * as z from 'zod';
import { SHA256 } from '../recipe/recipe.js';

const count = z.int().min(0);

const inputSchema = z.object({
  file: z.string().describe('Without the folders above the one that was given'),
  sha256: SHA256.nullable().describe("Of a dataset, its manifest's. Null for what --max-games left partly unread"),
  files: count.optional().describe('Only for a large folder, whose hash is that of what sha256sum prints for it'),
  category: z.string().optional(),
});

const inputs = z.array(inputSchema);

/** An earlier plan or dataset. */
const ancestorSchema = inputSchema.pick({ file: true, sha256: true }).extend({
  rows: count,
  sources: inputs.describe('What its rows were sampled from, as far as it says'),
});

const settings = z.record(
  z.string(),
  z.union([z.number(), z.literal([true, 'all']), z.array(z.number()), z.array(z.string())]),
);
const shares = z.array(z.number().min(0)).length(3);

export const samplingSchema = z.object({
  sources: inputs,
  self_play: z.object({ games: count, engine_id: z.string() }).optional(),
  kept: ancestorSchema.optional(),
  excluded: inputs,
  filters: settings.describe('Which games and positions could be drawn, by the names of the flags'),
  quotas: settings.describe('How many of them were, by the names of the flags'),
  seed: z.int(),
  splits: shares,
  split_seed: z.int(),
  split_by: z.enum(['game', 'player']),
});

/** In the order in which `select` applies them. */
export const LEFT_OUT_REASONS = {
  where: 'fails --where',
  excluded: 'has a position of --exclude',
  game_in_two_splits: 'has a game that is in an earlier split too',
  position_in_two_splits: 'has a position that is in an earlier split too',
  duplicate: 'repeats a position of its split',
  not_drawn: 'is not in the sample of --rows',
};

export type LeftOutReason = keyof typeof LEFT_OUT_REASONS;

export const selectionSchema = z.object({
  parents: z.array(ancestorSchema),
  where: z.string().optional(),
  excluded: inputs,
  keep_duplicates: z.boolean(),
  rows: count.optional().describe('The size of the sample that was asked for'),
  shuffle: z.boolean(),
  seed: z.int(),
  splits: shares.optional().describe('Only if the games were dealt anew, by the seed in splitting'),
  left_out: z.record(z.string(), count).describe('Rows by reason'),
});

export type InputRecord = z.infer<typeof inputSchema>;
export type Ancestor = z.infer<typeof ancestorSchema>;
export type Sampling = z.infer<typeof samplingSchema>;
export type Selecting = z.infer<typeof selectionSchema>;

/** The reasons that cost any rows, in order. */
export function leftOutCounts(leftOut: Selecting['left_out']): { reason: string; meaning: string; count: number }[] {
  return Object.entries(LEFT_OUT_REASONS).flatMap(([reason, meaning]) =>
    leftOut[reason] ? { reason, meaning, count: leftOut[reason] } : [],
  );
}

export interface Provenance {
  sampling?: Sampling | undefined;
  selection?: Selecting | undefined;
}

/** The files at the start of the chain, so that they keep their credit however often rows are kept or selected. */
export function firstSources({ sampling, selection }: Provenance): InputRecord[] {
  const all = [
    ...(sampling?.kept?.sources ?? []),
    ...(sampling?.sources ?? []),
    ...(selection?.parents.flatMap(({ sources }) => sources) ?? []),
  ];
  return [...new Map(all.map((source) => [`${source.sha256} ${source.file}`, source])).values()];
}
