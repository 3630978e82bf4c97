// Which build labelled which rows: the manifest's `engine_builds`.
import { must } from '../errors.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { DatasetManifest } from '../store/manifest.js';

/** Consecutive rows of one split that one build labelled. */
export interface BuildRange {
  build: Build;
  split: string;
  first_row: number;
  end_row: number;
  rows: number;
}

/** Appends a range, joining it to the last if it continues that one. */
export function extendRanges(ranges: BuildRange[], next: BuildRange): void {
  const last = ranges.at(-1);
  if (last?.split === next.split && (last.build === next.build || buildKey(last.build) === buildKey(next.build))) {
    last.end_row = next.end_row;
    last.rows += next.rows;
  } else ranges.push({ ...next });
}

/** `ranges` are in shard order. */
export function engineBuilds(ranges: Iterable<BuildRange>): DatasetManifest['engine_builds'] {
  const joined: BuildRange[] = [];
  for (const range of ranges) extendRanges(joined, range);
  const builds = new Map<string, DatasetManifest['engine_builds'][number]>();
  for (const { build, rows, ...range } of joined) {
    const entry = builds.get(buildKey(build)) ?? { ...build, rows: 0, row_ranges: [] };
    builds.set(buildKey(build), entry);
    entry.rows += rows;
    entry.row_ranges.push(range);
  }
  return [...builds.values()];
}

/** Gives the build that, by the manifest, labelled a row. */
export function buildFinder(manifest: DatasetManifest): (split: string, planIndex: number) => Build | undefined {
  const bySplit = new Map<string, Omit<BuildRange, 'rows'>[]>();
  for (const { rows: _rows, row_ranges, ...build } of manifest.engine_builds) {
    for (const range of row_ranges) {
      if (!bySplit.has(range.split)) bySplit.set(range.split, []);
      bySplit.get(range.split)?.push({ build, ...range });
    }
  }
  for (const ranges of bySplit.values()) ranges.sort((a, b) => a.first_row - b.first_row);
  return (split, planIndex) => {
    const ranges = bySplit.get(split) ?? [];
    for (let low = 0, high = ranges.length; low < high; ) {
      const middle = (low + high) >>> 1;
      const range = must(ranges[middle]);
      if (planIndex < range.first_row) high = middle;
      else if (planIndex >= range.end_row) low = middle + 1;
      else return range.build;
    }
    return undefined;
  };
}
