// A user's own name for the column of games.

import { type Cell, STRING } from '../../io/table/columns.js';
import { lichessId } from '../../splits/row-origin.js';
import { quote } from '../../text.js';
import { bareName, mapRows, type PlanTable } from '../table.js';

/** Bare names, best first. */
const NAMES =
  'gameid idgame gameuid gameuuid sourcegame gameurl gamelink gamenumber gamenum gameno gamenr gameindex gameidx game'.split(
    ' ',
  );
const KINDS = ['string', 'int', 'float', 'binary', 'decimal'];

/** Links to one Lichess game differ by the side and the move that they show. */
const idOf = (cell: Cell = null): Cell => (typeof cell === 'string' && lichessId(cell)) || cell;

/** Adds `source_game_id` if it is missing and another column names the games. That column stays. */
export function withGameColumn(path: string, table: PlanTable): PlanTable {
  if (table.columns.some(({ name }) => name === 'source_game_id')) return table;
  const [column] = NAMES.flatMap((wanted) =>
    table.columns.filter(({ name, type }) => bareName(name) === wanted && KINDS.includes(type.kind)),
  );
  if (!column) return table;
  const place = table.columns.indexOf(column);
  return {
    ...table,
    gameColumn: column.name,
    columns: [...table.columns, { name: 'source_game_id', type: STRING }],
    notes: [...table.notes, `The column ${quote(column.name)} of ${path} names each row's game.`],
    read: mapRows(table, (row) => ({ ...row, cells: [...row.cells, idOf(row.cells[place])] })),
  };
}
