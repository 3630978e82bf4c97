import type { Splitting } from '../chess/splits.js';
import type { JobContext } from '../context.js';
import type { EngineOption } from '../labeller/engine-options.js';
import type { Labeller } from '../labeller/labeller.js';
import type { EngineChoice } from '../labeller/start.js';
import type { Recipe } from '../recipe/recipe.js';
import type { Manifest } from '../store/manifest.js';

/** One of `count` contiguous slices of a plan, from 1. */
export interface Part {
  index: number;
  count: number;
}

export function partOf({ index, count }: Part, planRows: number): NonNullable<Manifest['part']> {
  const boundary = (parts: number): number => Math.floor((planRows * parts) / count);
  return { index, count, first_row: boundary(index - 1), end_row: boundary(index) };
}

/** What a user asks of a labelling run. */
export interface RunOptions extends EngineChoice {
  inputPlan: string;
  output: string;
  recipe: Recipe;
  /** The recipe's engine options, with their real paths. */
  options: EngineOption[];
  splitting: Splitting;
  checkpointRows: number;
  shardRows?: number | undefined;
  skipInvalid: boolean;
  part?: Part | undefined;
  /** Where labels come from, if not from engines on this machine. */
  openLabeller?: ((context: JobContext) => Promise<Labeller>) | undefined;
  license?: string | undefined;
  /** Folders of earlier datasets to take labels from. */
  reuse?: string[] | undefined;
  allowEngineChange: boolean;
}
