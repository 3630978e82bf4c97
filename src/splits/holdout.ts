// The record of what is held out. Every plan, dataset, export and token folder stores one.

import * as z from 'zod';
import { SHA256 } from '../recipe/recipe.js';
import { printable } from '../text.js';
import { SPLIT_UNITS, type SplitRule } from './assign.js';

export const sharesSchema = z.array(z.number().min(0)).length(3);

export const inputSchema = z.object({
  file: z.string().describe('Without the folders above the one that was given'),
  sha256: SHA256.nullable().describe("Of a dataset, its manifest's. Null for what --max-games left partly unread"),
  files: z
    .int()
    .min(0)
    .optional()
    .describe('Only for a large folder, whose hash is that of what sha256sum prints for it'),
  category: z.string().optional(),
});

const exclusionSchema = inputSchema.omit({ category: true }).extend({
  contents: z
    .string()
    .optional()
    .describe('A hash of its positions and games, in any format. Absent if only its positions were removed'),
});

export const holdoutSchema = z.object({
  split_by: z
    .enum(SPLIT_UNITS)
    .optional()
    .describe('What no two splits share. Absent if the splits came without saying'),
  splits: sharesSchema.optional().describe('With split_seed, what split the rows. Absent if all came with a split'),
  split_seed: z.int().optional(),
  given_splits: z.literal(true).optional().describe('Only if rows came with a split that these shares did not make'),
  excluded: z.array(exclusionSchema).describe('The test sets that are left out of all splits'),
  game_ids: z
    .enum(['moves', 'respelled_moves'])
    .optional()
    .describe('Only if every id follows from the moves in standard SAN; respelled if a source spelled some otherwise'),
});

export type InputRecord = z.infer<typeof inputSchema>;
export type Exclusion = z.infer<typeof exclusionSchema>;
export type Holdout = z.infer<typeof holdoutSchema>;

/** For rows that come with splits, from a source that does not say how it made them. */
export const GIVEN_SPLITS: Holdout = { given_splits: true, excluded: [] };

/** Undefined if every row came with its split. */
export function ruleOf({ split_by, splits, split_seed = 0 }: Holdout): SplitRule | undefined {
  return split_by && splits && { split_by, splits, split_seed };
}

export const ruleFlags = ({ split_by, splits, split_seed }: SplitRule): string =>
  `--split-by ${split_by} --splits ${splits} --split-seed ${split_seed}`;

export const namesOf = (inputs: readonly Pick<InputRecord, 'file'>[]): string =>
  printable([...new Set(inputs.map(({ file }) => file))].join(', '));

/** One line, for a command's summary. */
export function describeHoldout(holdout: Holdout): string {
  const { split_by, given_splits, excluded } = holdout;
  const rule = ruleOf(holdout);
  const given = split_by === 'player' ? 'by player, as given' : 'as given';
  const how = rule ? `${ruleFlags(rule)}${given_splits ? `, or ${given}` : ''}` : given;
  return `Splits: ${how}${excluded.length ? `; without ${namesOf(excluded)}` : ''}`;
}
