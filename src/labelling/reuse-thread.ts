// A thread of `--reuse`: checks the rows of an earlier dataset as `verify` does, and packs their labels.

import { rowFaults } from '../dataset/check-row.js';
import { type BuildSource, buildReader } from '../dataset/engine-builds.js';
import { labelOf, type Row } from '../dataset/row.js';
import { RowReader } from '../dataset/row-vectors.js';
import { serveScan } from '../dataset/scan-thread.js';
import type { Build } from '../recipe/build.js';
import { type LabelRequest, type PackedLabel, packLabel, requestMaker } from '../recipe/label.js';
import type { Recipe } from '../recipe/recipe.js';
import type { DatasetManifest } from '../store/manifest.js';

type ReadRow = { index: number } & ({ fault: string } | { request: LabelRequest; label: PackedLabel; build: Build });

export interface ReuseScan {
  /** `recipe` is that of the new run. */
  settings: BuildSource & { manifest: DatasetManifest; recipe: Recipe };
  shard: undefined;
  result: ReadRow[];
}

serveScan<ReuseScan>((settings) => {
  const { manifest, recipe } = settings;
  const readBuilds = buildReader(settings);
  const requestOf = requestMaker(recipe, manifest.extra_columns);
  function readRow(row: Row, build: Build): ReadRow {
    const [fault] = rowFaults(row, manifest.recipe);
    if (fault) return { index: row.plan_index, fault };
    const label = packLabel({ ...labelOf(row), pv: row.principal_variation.slice(0, recipe.pv_plies) });
    return { index: row.plan_index, request: requestOf(row), label, build };
  }
  return {
    work({ columns }) {
      const reader = new RowReader(columns);
      return readBuilds(columns).map((build, at) => readRow(reader.row(at), build));
    },
  };
});
