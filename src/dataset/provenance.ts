import { must } from '../errors.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { Manifest } from '../store/manifest.js';

/** Consecutive rows of one split that one build labelled. */
export interface BuildRun {
  build: Build;
  split: string;
  first_row: number;
  end_row: number;
  rows: number;
}

/** Appends a run, joining it to the last if it continues that one. */
export function extendRuns(runs: BuildRun[], next: BuildRun): void {
  const last = runs.at(-1);
  if (last?.split === next.split && (last.build === next.build || buildKey(last.build) === buildKey(next.build))) {
    last.end_row = next.end_row;
    last.rows += next.rows;
  } else runs.push({ ...next });
}

/** `runs` are in shard order. */
export function engineBuilds(runs: Iterable<BuildRun>): Manifest['engine_builds'] {
  const joined: BuildRun[] = [];
  for (const run of runs) extendRuns(joined, run);
  const builds = new Map<string, Manifest['engine_builds'][number]>();
  for (const { build, rows, ...range } of joined) {
    const entry = builds.get(buildKey(build)) ?? { ...build, rows: 0, row_ranges: [] };
    builds.set(buildKey(build), entry);
    entry.rows += rows;
    entry.row_ranges.push(range);
  }
  return [...builds.values()];
}

/** Gives the build that, by the manifest, labelled a row. */
export function buildFinder(manifest: Manifest): (split: string, planIndex: number) => Build | undefined {
  const bySplit = new Map<string, Omit<BuildRun, 'rows'>[]>();
  for (const { rows: _rows, row_ranges, ...build } of manifest.engine_builds) {
    for (const range of row_ranges) {
      if (!bySplit.has(range.split)) bySplit.set(range.split, []);
      bySplit.get(range.split)?.push({ build, ...range });
    }
  }
  for (const runs of bySplit.values()) runs.sort((a, b) => a.first_row - b.first_row);
  return (split, planIndex) => {
    const runs = bySplit.get(split) ?? [];
    for (let low = 0, high = runs.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const run = must(runs[middle]);
      if (planIndex < run.first_row) high = middle;
      else if (planIndex >= run.end_row) low = middle + 1;
      else return run.build;
    }
    return undefined;
  };
}
