// What goes through Redis. Each side validates what it reads; no message has a place for a program or a path.

import * as z from 'zod';
import { ZERO_WEIGHT_REASONS } from '../chess/moves.js';
import { parsePosition } from '../chess/position.js';
import { rowFaults } from '../dataset/check-row.js';
import { labelFields } from '../dataset/row.js';
import { buildSchema } from '../recipe/build.js';
import { type Label, type LabelRequest, requestSchema } from '../recipe/label.js';
import { type Recipe, recipeSchema } from '../recipe/recipe.js';

export const PREFIX = 'gen-policy';
export const RUNS_KEY = `${PREFIX}:runs`;
export const JOB_ROWS = 50;

export const workersKey = (run: string): string => `${PREFIX}:workers:${run}`;
export const jobQueue = (run: string): string => `jobs-${run}`;
export const resultQueue = (run: string): string => `results-${run}`;

export const announcementSchema = z.object({
  protocol: z.literal(1),
  run: z.string().regex(/^[0-9a-f]{16}$/),
  recipe: recipeSchema,
  build: buildSchema,
});

export const presenceSchema = z.object({ id: z.string().max(64), engines: z.int().min(1).max(1024) });

const jobSchema = z.strictObject({ requests: z.array(requestSchema).max(JOB_ROWS) });

const int16 = z.int().min(0).max(32_767);
const uci = z.string().max(5);
const score = z.union([z.strictObject({ cp: z.int32() }), z.strictObject({ mate: z.int().min(-32_767).max(32_767) })]);
const searchedMove = {
  uci,
  score,
  nodes: z.int().min(0),
  depth: int16,
  seldepth: int16,
  bound: z.enum(['lower', 'upper']).nullable(),
};

const labelSchema = z.object({
  searched: z.array(z.object(searchedMove)).max(256),
  unsearched: z.array(z.object({ uci, score })).max(256),
  pv: z.array(uci).max(256),
  wdl: z.object({ win: int16, draw: int16, loss: int16 }).nullable(),
  zeroWeight: z.enum(ZERO_WEIGHT_REASONS).nullable(),
}) satisfies z.ZodType<Label>;

const answerSchema = z.discriminatedUnion('ok', [
  z.object({ ok: z.literal(true), value: labelSchema }),
  z.object({ ok: z.literal(false), reason: z.string().max(2000) }),
]);

export const resultSchema = z.object({
  job: z.string().max(100),
  build: buildSchema,
  answers: z.array(answerSchema).max(JOB_ROWS),
});

export type Announcement = z.infer<typeof announcementSchema>;
export type JobResult = z.infer<typeof resultSchema>;

/** Undefined unless every position is legal and normalised, which also keeps UCI commands out. */
export function parseJob(data: unknown, recipe: Recipe): LabelRequest[] | undefined {
  const requests = jobSchema.safeParse(data).data?.requests;
  const isSound = ({ fen }: LabelRequest): boolean => {
    const position = parsePosition(fen, recipe.chess960);
    return position.ok && position.value.fen === fen;
  };
  return requests?.every(isSound) ? requests : undefined;
}

/** Why a result cannot be that of these requests, by the checks of `verify`. */
export function resultFault(
  { build, answers }: JobResult,
  requests: LabelRequest[],
  run: Announcement,
): string | undefined {
  if (build.engine_id !== run.build.engine_id) return 'it comes from a different engine';
  if (answers.length !== requests.length) return 'it has the wrong number of rows';
  for (const [index, { fen, played }] of requests.entries()) {
    const answer = answers[index];
    if (!answer?.ok) continue;
    if ([...answer.value.searched, ...answer.value.unsearched].some(({ score }) => 'mate' in score && !score.mate))
      return 'a mate is in 0';
    const row = { ...labelFields(answer.value, run.recipe), fen, source_game_id: '-' };
    const [fault] = rowFaults(row, run.recipe, played);
    if (fault) return fault;
  }
  return undefined;
}
