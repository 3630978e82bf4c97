// A thread of `select`'s first pass: reads the few columns that decide whether a row stays.

import { withoutClocks } from '../../chess/position.js';
import { positionKey } from '../../chess/position-key.js';
import { type Splitting, splitOfGame } from '../../chess/splits.js';
import { cellsIn } from '../../dataset/reader.js';
import { serveScan } from '../../dataset/scan-thread.js';
import { ROW_COLUMNS } from '../../dataset/schema.js';
import { must } from '../../errors.js';
import type { Column } from '../../io/columns.js';
import type { Selection } from '../../io/parquet-groups.js';
import { conform, type ParentSettings } from './conform.js';
import { Where } from './where.js';
import { DERIVED_FROM } from './where-names.js';

/** What is not asked for is undefined. */
export interface RowKeys {
  parent: number;
  /** The place of its shard in the parent's manifest. */
  shard: number;
  index: number[];
  position: string[];
  passes: boolean[] | undefined;
  keys: Float64Array | undefined;
  game: string[] | undefined;
  newSplit: string[] | undefined;
}

export interface ChooseScan {
  settings: {
    parents: ParentSettings[];
    extraColumns: Column[];
    where: string | undefined;
    wantsKeys: boolean;
    wantsGames: boolean;
    splitting: Splitting | undefined;
  };
  shard: Pick<RowKeys, 'parent' | 'shard'>;
  finding: RowKeys;
}

function selectionOf(
  { parents, extraColumns, wantsGames, splitting }: ChooseScan['settings'],
  where: Where | undefined,
): Selection {
  const used = where?.used ?? [];
  const stored = used.flatMap(({ column }) => {
    const place = extraColumns.findIndex(({ name }) => name === column);
    return place < 0 ? column : parents.flatMap(({ storedNames }) => storedNames[place] ?? []);
  });
  // A new policy is computed from whole moves.
  const isChanged =
    parents.some(({ change }) => change) && stored.some((name) => /^(teacher_moves|root_value)$/.test(name));
  const needsWholeMoves = isChanged || used.some(({ column, isDerived }) => column === 'teacher_moves' && !isDerived);
  return {
    columns: [
      'plan_index',
      'fen',
      ...(wantsGames || splitting ? ['source_game_id'] : []),
      ...(isChanged ? ['teacher_moves'] : []),
      ...stored,
    ],
    fields: new Map(needsWholeMoves ? [] : [['teacher_moves', DERIVED_FROM]]),
  };
}

serveScan<ChooseScan>((settings) => {
  const { parents, extraColumns, wantsKeys, wantsGames, splitting } = settings;
  const where = settings.where === undefined ? undefined : new Where(settings.where, [...ROW_COLUMNS, ...extraColumns]);
  return {
    selection: selectionOf(settings, where),
    work(batch, place) {
      const [fens, games] = [cellsIn(batch, 'fen').map(String), cellsIn(batch, 'source_game_id').map(String)];
      return {
        ...place,
        index: cellsIn(batch, 'plan_index').map(Number),
        position: fens.map(withoutClocks),
        passes: where?.test(conform(batch, must(parents[place.parent]), extraColumns), batch.length),
        keys: wantsKeys ? Float64Array.from(fens, positionKey) : undefined,
        game: wantsGames ? games : undefined,
        newSplit: splitting && games.map((game) => splitOfGame(game, splitting)),
      };
    },
  };
});
