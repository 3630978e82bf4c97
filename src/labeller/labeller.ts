import { ok, type Result } from '../errors.js';
import type { Build } from '../recipe/build.js';
import type { LabelRequest } from '../recipe/label.js';
import type { EnginePool, LabelJson } from './pool.js';

export type Answer = Result<{ label: LabelJson; build: Build }>;

/** Where labels come from. */
export interface Labeller {
  /** The engine that every label must agree with. */
  readonly build: Build;
  /** How many units of work keep it busy. */
  readonly width: number;
  /** For the progress line. */
  readonly status?: string | undefined;
  /** One promise per request. They reject once the labeller is closed or broken. */
  label(requests: LabelRequest[]): Promise<Answer>[];
  close(reason?: unknown): Promise<void>;
}

export function poolLabeller(pool: EnginePool): Labeller {
  const { build } = pool;
  const answer = (result: Result<LabelJson>): Answer => (result.ok ? ok({ label: result.value, build }) : result);
  return {
    build,
    width: pool.size,
    label: (requests) => requests.map((request) => pool.label(request).then(answer)),
    close: (reason) => pool.close(reason),
  };
}
