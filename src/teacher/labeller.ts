import type { Result } from '../errors.js';
import type { Build } from '../recipe/build.js';
import type { LabelRequest } from '../recipe/label.js';
import type { PackedLabel } from '../recipe/packed-label.js';

/** A label and the build that made it, or why the engine could not label the position. */
export type Answer = Result<{ label: PackedLabel; build: Build }>;

/** Where a run gets its labels: the pool on this machine, or workers behind a queue. */
export interface Labeller {
  /** The engine that every label must agree with. */
  readonly build: Build;
  /** How many units keep it busy. */
  readonly concurrency: number;
  /** For the progress line. */
  readonly status?: string | undefined;
  /** One promise per request. They reject once the labeller is closed or broken. */
  labelAll(requests: LabelRequest[]): Promise<Answer>[];
  close(reason?: unknown): Promise<void>;
}
