// What a human model's file records beside its weights: its teacher, its rating scale and its bot's settings.

import * as z from 'zod';
import { InputError } from '../../errors.js';
import { recipeSchema } from '../../recipe/recipe.js';
import { parseJson, printable, shellWord } from '../../text.js';
import type { OnnxFile } from '../model/onnx-file.js';

export const isRising = (numbers: number[]): boolean =>
  numbers.every((one, at) => one > (numbers[at - 1] ?? -Infinity));

const botSettingsSchema = z.object({
  rating: z.number(),
  /** Added to the rating before the model gets it. */
  correction: z.number(),
  temperature: z.number().positive(),
  teacher_share: z.number().min(0).max(1),
});

export const humanRecordSchema = z.object({
  teacher: z.object({
    recipe: recipeSchema.refine(({ engine_options }) => !engine_options.length, 'it sets engine options'),
    engine_id: z.string().max(64),
  }),
  /** The encoding of its second input. */
  position: z.enum(['board', 'tactics']).default('board'),
  /** A logit is `a + b * (rating - middle) / unit`. */
  rating: z.object({ middle: z.number(), unit: z.number().positive() }),
  /** The first and the last are at the ends of the validated range. */
  bot: z
    .array(botSettingsSchema)
    .min(2)
    .refine((levels) => isRising(levels.map(({ rating }) => rating)))
    .optional(),
});

export type BotSettings = z.infer<typeof botSettingsSchema>;
export type HumanRecord = z.infer<typeof humanRecordSchema>;

export interface RatingRange {
  min: number;
  max: number;
}

export const recordKey = (part: string): string => `gen_policy.${part}`;

export const isHumanModel = ({ metadata }: OnnxFile): boolean => metadata.get(recordKey('encoding')) === 'features';

/** Each key of the schema is an entry of the metadata, in JSON. */
export function parseRecord<Schema extends z.ZodObject>(file: OnnxFile, schema: Schema): z.infer<Schema> {
  const wayOut = 'Give `human`, or a model from `python -m gen_policy human`.';
  if (!isHumanModel(file)) throw new InputError(`${file.name} is not a human model, so it knows no ratings. ${wayOut}`);
  const parts = Object.keys(schema.shape).flatMap((part) => {
    const text = file.metadata.get(recordKey(part));
    return text === undefined ? [] : [[part, parseJson(text) ?? null]];
  });
  const parsed = schema.safeParse(Object.fromEntries(parts));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const place = printable(`gen_policy.${issue?.path.join('.')}`);
  throw new InputError(`in the metadata of ${file.name}, ${place} is not valid: ${issue?.message}. ${wayOut}`);
}

export const readRecord = (file: OnnxFile): HumanRecord => parseRecord(file, humanRecordSchema);

export function notCalibrated(name: string, fit: 'rating' | 'bot'): InputError {
  return new InputError(
    `${name} is not calibrated ${fit === 'bot' ? 'to play at a rating' : 'to rate players'}. Run this, as docs/rate-and-play.md says:\n` +
      `  gen-policy calibrate DIR --model ${shellWord(name)} --fit ${fit} --output calibrated.onnx`,
  );
}
