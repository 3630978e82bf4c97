// A user's own name for the column of games.

import { type Cell, type Column, STRING } from '../../io/columns.js';
import { lichessId } from '../../splits/identity.js';
import { bareName, type PlanTable } from '../table.js';

/** Bare names, best first. */
const NAMES =
  'gameid idgame gameuid gameuuid sourcegame gameurl gamelink gamenumber gamenum gameno gamenr gameindex gameidx game'.split(
    ' ',
  );
const KINDS = ['string', 'int', 'float', 'binary', 'decimal'];

/** Undefined if it has `source_game_id`, or no column that names games. */
export function gameColumnOf(columns: readonly Column[]): Column | undefined {
  if (columns.some(({ name }) => name === 'source_game_id')) return undefined;
  return NAMES.flatMap((wanted) =>
    columns.filter(({ name, type }) => bareName(name) === wanted && KINDS.includes(type.kind)),
  )[0];
}

/** Links to one Lichess game differ by the side and the move that they show. */
const idOf = (cell: Cell = null): Cell => (typeof cell === 'string' && lichessId(cell)) || cell;

/** Adds `source_game_id`. The column that it is taken from stays. */
export function withGameColumn(table: PlanTable): PlanTable {
  const column = gameColumnOf(table.columns);
  if (!column) return table;
  const place = table.columns.indexOf(column);
  return {
    ...table,
    gameColumn: column.name,
    columns: [...table.columns, { name: 'source_game_id', type: STRING }],
    async *read(firstRow) {
      for await (const batch of table.read(firstRow))
        yield batch.map((row) => ({ ...row, cells: [...row.cells, idOf(row.cells[place])] }));
    },
  };
}
