import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { defaultWorkers, usableResources } from '../io/resources.js';
import type { Recipe } from '../recipe/recipe.js';
import { plural } from '../text.js';
import { locateEngine } from '../uci/locate.js';
import type { EngineOption } from './engine-options.js';
import { EnginePool } from './pool.js';

/** How to run engines. None of it changes what a given engine answers. */
export interface EngineChoice {
  stockfish?: string | undefined;
  workers?: number | undefined;
  engineTimeout?: number | undefined;
}

export interface PoolOptions extends EngineChoice {
  recipe: Recipe;
  options: EngineOption[];
  /** No more engines are started than there are positions. */
  positions: number;
}

/** Starts a pool, and says in one line which engine it is. */
export async function startEngines(order: PoolOptions, context: JobContext): Promise<EnginePool> {
  const { recipe, options } = order;
  const command = locateEngine(order.stockfish, recipe.threads);
  const resources = await usableResources();
  if (recipe.hash_mb > resources.memoryMb) {
    throw new InputError(
      `a hash of ${recipe.hash_mb} MB does not fit the ${Math.floor(resources.memoryMb)} MB that are free here. Lower --hash-mb, or use a larger machine.`,
    );
  }
  const workers = order.workers ?? defaultWorkers(resources, command, recipe);
  const size = Math.max(1, Math.min(workers, order.positions));
  const pool = await EnginePool.start({ command, options, recipe, timeoutSeconds: order.engineTimeout }, size, context);
  context.log.note(`Engine: ${pool.build.name} (${command.source}), ${plural(size, 'worker')}`);
  if (pool.advice) context.log.note(pool.advice);
  return pool;
}
