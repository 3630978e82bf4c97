// A thread of `verify`: the checks that need only one row.

import { rowFaults } from '../dataset/check-row.js';
import { buildFinder } from '../dataset/engine-builds.js';
import { RowReader } from '../dataset/row-vectors.js';
import { serveScan } from '../dataset/scan-thread.js';
import { must } from '../errors.js';
import type { Build } from '../recipe/build.js';
import { requestMaker } from '../recipe/label.js';
import { isPlayerColumn } from '../splits/row-origin.js';
import type { DatasetManifest } from '../store/manifest.js';

/** A batch's faults, and the columns that the checks across rows need. */
export interface CheckedRows {
  /** The place of its shard in the manifest. */
  shard: number;
  firstRow: number;
  index: number[];
  fen: string[];
  game: string[];
  player: string[];
  /** Undefined where a row's `engine_id` is not that of the build that the manifest names. */
  build: (Build | undefined)[];
  /** By the row's place in the batch. */
  faults: Map<number, string[]>;
}

export interface VerifyScan {
  settings: DatasetManifest;
  shard: number;
  result: CheckedRows | { shard: number; unreadable: string };
}

serveScan<VerifyScan>((manifest) => {
  const { recipe, shards, extra_columns } = manifest;
  const findBuild = buildFinder(manifest);
  const requestOf = requestMaker(recipe, extra_columns);
  const playerPlace = extra_columns.findIndex(({ name }) => isPlayerColumn(name));
  return {
    work({ firstRow, length, columns }, shard) {
      const { split } = must(shards[shard]);
      const reader = new RowReader(columns);
      const checked: CheckedRows = {
        shard,
        firstRow,
        index: [],
        fen: [],
        game: [],
        player: [],
        build: [],
        faults: new Map(),
      };
      for (let at = 0; at < length; at++) {
        const row = reader.row(at);
        const faults = [...rowFaults(row, recipe, requestOf(row).played)];
        if (row.split !== split) faults.push("a row's split differs from its shard's");
        if (faults.length) checked.faults.set(at, faults);
        const build = findBuild(split, row.plan_index);
        checked.build.push(build?.engine_id === row.engine_id ? build : undefined);
        checked.index.push(row.plan_index);
        checked.fen.push(String(row.fen));
        checked.game.push(String(row.source_game_id));
        checked.player.push(String(row.extras[playerPlace] ?? ''));
      }
      return checked;
    },
    unreadable: ({ message }, shard) => ({ shard, unreadable: message }),
  };
});
