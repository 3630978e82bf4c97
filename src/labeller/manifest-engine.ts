import type { JobContext } from '../context.js';
import { type Manifest, usesBundledEngine } from '../store/manifest.js';
import { adoptEngineOptions } from './engine-options.js';
import type { EnginePool } from './pool.js';
import { type EngineChoice, startEngines } from './start.js';

export interface OwnEngine extends EngineChoice {
  /** `NAME=VALUE`, for the recipe's options that name files. */
  engineOption?: string[] | undefined;
}

/** Starts engines under a manifest's recipe. The manifest is untrusted: it chooses no program but our own, and no file. */
export async function startEnginesFor(
  manifest: Manifest,
  own: OwnEngine,
  positions: number,
  context: JobContext,
): Promise<EnginePool> {
  const { recipe } = manifest;
  const options = await adoptEngineOptions(recipe.engine_options, own.engineOption ?? []);
  const stockfish =
    own.stockfish ?? (usesBundledEngine(manifest) && !process.env.STOCKFISH_PATH ? 'bundled' : undefined);
  return startEngines({ ...own, stockfish, recipe, options, positions }, context);
}
