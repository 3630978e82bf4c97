// Which build, by a dataset's manifest, labelled a row.

import { InputError, must } from '../errors.js';
import type { Vector } from '../io/vector.js';
import { cellsOf } from '../io/vector-read.js';
import type { Build } from '../recipe/build.js';
import type { DatasetManifest } from '../store/manifest.js';

export interface BuildSource {
  folder: string;
  manifest: Pick<DatasetManifest, 'engine_builds'>;
}

export function buildFinder(
  manifest: BuildSource['manifest'],
): (split: string, planIndex: number) => Build | undefined {
  const bySplit = new Map<string, { build: Build; first_row: number; end_row: number }[]>();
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

/** Gives the build of each row of a batch, and refuses a row whose `engine_id` is not that build's. */
export function buildReader({ folder, manifest }: BuildSource): (columns: ReadonlyMap<string, Vector>) => Build[] {
  const findBuild = buildFinder(manifest);
  return (columns) => {
    const [splits, engineIds] = ['split', 'engine_id'].map((name) => cellsOf(must(columns.get(name))));
    return cellsOf(must(columns.get('plan_index'))).map((index, at) => {
      const build = findBuild(splits?.[at] as string, index as number);
      if (build && build.engine_id === engineIds?.[at]) return build;
      throw new InputError(
        `${folder}: the manifest does not say which engine labelled row ${index}. Run \`gen-policy verify\`.`,
      );
    });
  };
}
