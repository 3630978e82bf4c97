// What `plan` is asked for, and the files that it will read.

import { dirname } from 'node:path';
import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import { findSourceFiles, type SourceFile } from '../games/sources.js';
import { assertWritable, isParquet, isSameFile, statIfPresent } from '../io/files.js';
import { inspectParquet } from '../io/parquet-read.js';
import { isOurPlan } from '../plan/file.js';
import type { SplitRule } from '../splits/deal.js';
import type { EngineChoice } from '../teacher/start.js';
import { quote } from '../text.js';
import type { PickOptions } from './pick-thread.js';
import type { Quotas } from './sampler.js';

export const SELF_PLAY = 'self-play';

export interface PlanOptions extends EngineChoice {
  output: string;
  sources: { path: string; category: string | undefined }[];
  selfPlay: number | undefined;
  maxGames: number | undefined;
  keep: string | undefined;
  exclude: string[];
  asked: Partial<SplitRule>;
  picking: PickOptions;
  quotas: Quotas;
}

/** `given` is the entry of the options that it was found under. */
export type Source = SourceFile & { given: PlanOptions['sources'][number] };

export const categoryName = ({ given, kind }: Source): string =>
  given.category ?? (kind === 'positions' ? 'positions' : 'games');

async function refuseBadOutput({ output, sources, keep, exclude }: PlanOptions): Promise<void> {
  if (!/\.(parquet|pq)$/i.test(output))
    throw new InputError(`a plan is written as Parquet, so --output ${output} must end in .parquet.`);
  if (statIfPresent(output)) {
    const isOurs = (await isParquet(output)) && isOurPlan(await inspectParquet(output));
    const inputs = [...sources.map(({ path }) => path), ...exclude, ...(keep ? [keep] : [])];
    if (!isOurs || inputs.some((path) => isSameFile(path, output))) {
      throw new InputError(
        `${output} is ${isOurs ? 'also a source' : 'not a plan that this command wrote'}. Choose another --output.`,
      );
    }
  }
  assertWritable(dirname(output));
}

function refuseBadShares({ quotas, selfPlay, keep }: PlanOptions, sources: Source[]): void {
  if (!quotas.categories) return;
  const present = new Set([...sources.map(categoryName), ...(selfPlay ? [SELF_PLAY] : [])]);
  // The rows of an old plan may have other categories.
  const odd = [...present, ...(keep ? [] : quotas.categories.keys())].find(
    (name) => present.has(name) !== quotas.categories?.has(name),
  );
  if (odd === undefined) return;
  throw new InputError(
    `--shares must name just the sources' categories (${[...present].join(', ')}), but ${quote(odd)} is on one side only.`,
  );
}

/** The files to sample from. A bad --output or --shares is refused here, before any is read. */
export async function findSources(options: PlanOptions, { log }: JobContext): Promise<Source[]> {
  await refuseBadOutput(options);
  const sources: Source[] = [];
  for (const given of options.sources) {
    for (const file of await findSourceFiles(given.path, log, (file) => isSameFile(file, options.output)))
      sources.push({ ...file, given });
  }
  refuseBadShares(options, sources);
  return sources;
}
