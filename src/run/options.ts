import type { Splitting } from '../chess/splits.js';
import type { JobContext } from '../context.js';
import type { LiveOption } from '../labeller/engine-options.js';
import type { Labeller } from '../labeller/labeller.js';
import type { EngineChoice } from '../labeller/start.js';
import type { Recipe } from '../recipe/recipe.js';
import type { Part } from '../store/manifest.js';

/** What a user asks of a labelling run. */
export interface RunOptions extends EngineChoice {
  inputPlan: string;
  output: string;
  recipe: Recipe;
  /** The recipe's engine options, with their real paths. */
  engineOptions: LiveOption[];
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
