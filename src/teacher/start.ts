// Chooses an engine and the number of its processes, and starts the pool.
import type { JobContext } from '../context.js';
import { chooseEngine, describeChoice, type EarlierLabels } from '../engine/choose.js';
import type { EngineCommand } from '../engine/locate.js';
import { InputError } from '../errors.js';
import { type Resources, usableResources } from '../io/resources.js';
import { type Build, isBundledName } from '../recipe/build.js';
import type { Recipe } from '../recipe/recipe.js';
import type { DatasetManifest } from '../store/manifest.js';
import { plural } from '../text.js';
import { adoptEngineOptions, type LiveOption } from './engine-options.js';
import { TeacherPool } from './pool.js';
import { isStockfish } from './probe.js';

/** What the command itself needs beside its engines. */
const OWN_MEMORY_MB = 500;
const SHORT_SEARCH_NODES = 4000;

/** How to run engines. None of it changes what a given engine answers. */
export interface EngineChoice {
  stockfish?: string | undefined;
  workers?: number | undefined;
  engineTimeout?: number | undefined;
}

export interface PoolOptions extends EngineChoice {
  recipe: Recipe;
  engineOptions: LiveOption[];
  /** No more engines are started than there are positions. */
  positions: number;
  /** A manifest has settled the recipe, so advice on a better one would mislead. */
  isSettled?: boolean;
  /** Unless the user names an engine, theirs is taken. */
  earlier?: EarlierLabels | undefined;
}

export function earlierLabels(owner: string, builds: readonly Build[]): EarlierLabels | undefined {
  const names = builds.map(({ name }) => name);
  return names.length ? { owner, names, isBundled: names.every(isBundledName) } : undefined;
}

export function defaultWorkers({ cores, memoryMb }: Resources, command: EngineCommand, recipe: Recipe): number {
  const byMemory = (memoryMb - OWN_MEMORY_MB) / (command.memoryMb + recipe.hash_mb);
  // Between such short searches a core often waits for the next, and a spare engine fills that time.
  const spare = !command.wasm && recipe.threads === 1 && (recipe.nodes ?? Infinity) <= SHORT_SEARCH_NODES ? 1 : 0;
  return Math.max(1, Math.floor(Math.min(cores / recipe.threads + spare, byMemory)));
}

/** Starts a pool, and says in one line which engine it is. */
export async function startEngines(options: PoolOptions, context: JobContext): Promise<TeacherPool> {
  const { recipe, engineOptions } = options;
  const command = await chooseEngine(options.stockfish, recipe.threads, options.earlier);
  if (command.warning) context.log.warn(command.warning);
  const resources = await usableResources();
  if (recipe.hash_mb > resources.memoryMb) {
    throw new InputError(
      `a hash of ${recipe.hash_mb} MB does not fit the ${Math.floor(resources.memoryMb)} MB that are free here. Lower --hash-mb, or use a larger machine.`,
    );
  }
  const workers = options.workers ?? defaultWorkers(resources, command, recipe);
  const size = Math.max(1, Math.min(workers, options.positions));
  const pool = await TeacherPool.start(
    { command, engineOptions, recipe, timeoutSeconds: options.engineTimeout },
    size,
    context,
  );
  context.log.note(`Engine: ${describeChoice(pool.build.name, command)}, ${plural(size, 'worker')}`);
  if (!isStockfish(pool.build.name)) {
    context.log.warn(
      `${pool.build.name} is not Stockfish. The recipe assumes Stockfish's centipawn scale and its depth-1 scores, so check these labels before you train on them.`,
    );
  }
  if (pool.advice && !options.isSettled && !options.earlier) context.log.note(pool.advice);
  return pool;
}

/** The user's own choices, where the recipe comes from a manifest or a queue. */
export interface OwnEngine extends EngineChoice {
  /** `NAME=VALUE`, for the recipe's options that name files. */
  engineOption?: string[] | undefined;
}

/** Starts engines under a manifest's recipe. The manifest is untrusted: it chooses no program but our own, and no file. */
export async function startEnginesFor(
  manifest: DatasetManifest,
  own: OwnEngine,
  positions: number,
  context: JobContext,
): Promise<TeacherPool> {
  const { recipe } = manifest;
  const engineOptions = await adoptEngineOptions(recipe.engine_options, own.engineOption ?? []);
  const earlier = earlierLabels('the dataset', manifest.engine_builds);
  return startEngines({ ...own, earlier, recipe, engineOptions, positions, isSettled: true }, context);
}
