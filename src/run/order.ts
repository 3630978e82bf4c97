import type { Recipe } from '../chess/recipe.js';
import type { Splitting } from '../chess/splits.js';
import type { EngineOption } from '../engine/options.js';
import type { EngineChoice } from '../engine/start.js';

/** What a user asks of a labelling run. */
export interface LabelOrder extends EngineChoice {
  inputPlan: string;
  output: string;
  recipe: Recipe;
  /** The recipe's engine options, with their real paths. */
  options: EngineOption[];
  splitting: Splitting;
  checkpointRows: number;
  shardRows?: number | undefined;
  skipInvalid: boolean;
  license?: string | undefined;
  /** Folders of earlier datasets to take labels from. */
  reuse?: string[] | undefined;
  allowEngineChange: boolean;
}
