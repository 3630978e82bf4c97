// What a human model's file records beside its weights: its teacher, and what `calibrate --model` has fitted.

import * as z from 'zod';
import { InputError } from '../../errors.js';
import { SPEEDS } from '../../games/speed.js';
import { recipeSchema } from '../../recipe/recipe.js';
import { parseJson, printable, shellWord } from '../../text.js';
import type { OnnxFile } from '../model/onnx-file.js';

const isRising = (numbers: number[]): boolean => numbers.every((number, at) => number > (numbers[at - 1] ?? -Infinity));

/** The lowest, the middle and the highest. */
const threePoints = z.tuple([z.number(), z.number(), z.number()]).refine(isRising);

const ratingMapSchema = z.object({
  /** The first and the last are the ends of the validated range. */
  ratings: threePoints,
  lengths: z
    .array(
      z.object({
        moves: z.int().min(1),
        /** The mean raw estimate of people with each of `ratings`. */
        raw: threePoints,
        statistical_error: z.number().positive(),
      }),
    )
    .min(1)
    .refine((lengths) => isRising(lengths.map(({ moves }) => moves))),
  bias_error: z.number().min(0),
  style_error: z.number().min(0),
  speeds: z.array(z.enum(SPEEDS)),
});

const botSettingsSchema = z.object({
  rating: z.number(),
  /** Added to the rating before the model gets it. */
  correction: z.number(),
  temperature: z.number().positive(),
  teacher_share: z.number().min(0).max(1),
});

const recordSchema = z.object({
  teacher: z.object({
    recipe: recipeSchema.refine(({ engine_options }) => !engine_options.length, 'it sets engine options'),
    engine_id: z.string().max(64),
  }),
  /** A logit is `a + b * (rating - middle) / unit`. */
  rating: z.object({ middle: z.number(), unit: z.number().positive() }),
  rating_map: ratingMapSchema.optional(),
  /** The first and the last are at the ends of the validated range. */
  bot: z
    .array(botSettingsSchema)
    .min(2)
    .refine((levels) => isRising(levels.map(({ rating }) => rating)))
    .optional(),
});

export type RatingMap = z.infer<typeof ratingMapSchema>;
export type BotSettings = z.infer<typeof botSettingsSchema>;
export type HumanRecord = z.infer<typeof recordSchema>;

export interface RatingRange {
  min: number;
  max: number;
}

export const rangeOfMap = ({ ratings: [min, , max] }: RatingMap): RatingRange => ({ min, max });

export const recordKey = (part: keyof HumanRecord | 'encoding'): string => `gen_policy.${part}`;

export const isHumanModel = ({ metadata }: OnnxFile): boolean => metadata.get(recordKey('encoding')) === 'features';

export function readRecord(file: OnnxFile): HumanRecord {
  const wayOut = 'Give `human`, or a model from `python -m gen_policy human`.';
  if (!isHumanModel(file)) throw new InputError(`${file.name} is not a human model, so it knows no ratings. ${wayOut}`);
  const parts = recordSchema.keyof().options.flatMap((part) => {
    const text = file.metadata.get(recordKey(part));
    return text === undefined ? [] : [[part, parseJson(text) ?? null]];
  });
  const parsed = recordSchema.safeParse(Object.fromEntries(parts));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const place = printable(`gen_policy.${issue?.path.join('.')}`);
  throw new InputError(`in the metadata of ${file.name}, ${place} is not valid: ${issue?.message}. ${wayOut}`);
}

export function notCalibrated(name: string, fit: 'rating' | 'bot'): InputError {
  return new InputError(
    `${name} is not calibrated ${fit === 'bot' ? 'to play at a rating' : 'to rate players'}. Run this, as docs/rating.md says:\n` +
      `  gen-policy calibrate DIR --model ${shellWord(name)} --fit ${fit} --output calibrated.onnx`,
  );
}

export function requireRatingMap(file: OnnxFile): RatingMap {
  const map = readRecord(file).rating_map;
  if (!map) throw notCalibrated(file.name, 'rating');
  return map;
}
