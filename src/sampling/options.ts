// What `plan` is asked for, and the files that it will read.

import { dirname } from 'node:path';
import type { Log } from '../context.js';
import { InputError } from '../errors.js';
import type { GameFilters } from '../games/filters.js';
import { findSourceFiles, type SourceFile } from '../games/sources.js';
import { assertWritable, isParquet, isSameFile, statIfPresent } from '../io/files.js';
import { inspectParquet } from '../io/table/parquet-read.js';
import { isOurPlan } from '../plan/file.js';
import type { SplitRule } from '../splits/assign.js';
import type { EngineChoice } from '../teacher/start.js';
import { quote } from '../text.js';
export const SELF_PLAY = 'self-play';

/** Named after the flags. */
export interface PlanOptions extends EngineChoice {
  output: string;
  selfPlay?: number;
  keep?: string;
  exclude?: string[];
  chess960: boolean;
  filters: GameFilters;
  maxGames?: number;
  /** Without it, every distinct position is taken. */
  rows?: number;
  perGame: number;
  phases?: number[];
  /** By category. */
  shares?: Map<string, number>;
  /** The width of a band. */
  ratingBands?: number;
  minPly: number;
  maxPly: number;
  minClock?: number;
  keepDuplicates?: boolean;
  namePlayers?: boolean;
  history?: boolean;
  seed: number;
  asked: Partial<SplitRule>;
}

/** A file or a folder, as the command line names it. */
export interface GivenSource {
  path: string;
  category: string | undefined;
}

export interface PlanSource extends SourceFile {
  given: GivenSource;
}

export const categoryOfSource = ({ given, kind }: PlanSource): string =>
  given.category ?? (kind === 'positions' ? 'positions' : 'games');

async function refuseBadOutput(given: GivenSource[], { output, keep, exclude = [] }: PlanOptions): Promise<void> {
  if (!/\.(parquet|pq)$/i.test(output))
    throw new InputError(`a plan is written as Parquet, so --output ${output} must end in .parquet.`);
  if (statIfPresent(output)) {
    if (!(await isParquet(output)) || !isOurPlan(await inspectParquet(output)))
      throw new InputError(`${output} is not a plan that this command wrote. Choose another --output.`);
    const inputs = [...given.map(({ path }) => path), ...exclude, keep];
    if (inputs.some((path) => path && isSameFile(path, output)))
      throw new InputError(`${output} is also a source. Choose another --output.`);
  }
  assertWritable(dirname(output));
}

function refuseBadShares(sources: PlanSource[], { shares, selfPlay, keep }: PlanOptions): void {
  if (!shares) return;
  const present = new Set([...sources.map(categoryOfSource), ...(selfPlay ? [SELF_PLAY] : [])]);
  // The rows of an old plan may have other categories.
  const odd = [...present, ...(keep ? [] : shares.keys())].find((name) => present.has(name) !== shares.has(name));
  if (odd === undefined) return;
  throw new InputError(
    `--shares must name just the sources' categories (${[...present].join(', ')}), but ${quote(odd)} is on one side only.`,
  );
}

/** A bad --output or --shares is refused here, before any file is read. */
export async function findSources(all: GivenSource[], options: PlanOptions, log: Log): Promise<PlanSource[]> {
  await refuseBadOutput(all, options);
  const sources: PlanSource[] = [];
  for (const given of all) {
    for (const file of await findSourceFiles(given.path, log, (file) => isSameFile(file, options.output)))
      sources.push({ ...file, given });
  }
  refuseBadShares(sources, options);
  return sources;
}
