// `--by`: the groups that a row belongs to.

import { phaseOf } from '../chess/position.js';
import { InputError } from '../errors.js';
import { bandStart, RATING_BAND } from '../games/rating-band.js';
import type { Cell } from '../io/columns.js';
import { bareName } from '../plan/table.js';
import { formatCount, quote } from '../text.js';
import type { Case } from './cases.js';
import type { Layout } from './target.js';

const MAX_GROUPS = 1000;
/** The group of rows whose cell is empty. */
const NONE = '(none)';

/** What every row has, with or without a column. */
const OF_ANY_ROW: Record<string, (one: Case) => Cell> = {
  split: ({ row }) => row.split,
  source_game_id: ({ row }) => row.game,
  phase: ({ game }) => phaseOf(game.chess),
};

function namesOf(cell: Cell | undefined, column: string): string[] {
  if (cell === null || cell === undefined || cell === '') return [];
  if (Array.isArray(cell)) return cell.flatMap((item) => namesOf(item, column));
  if (/(elo|rating)$/.test(column) && Number(cell) > 0) {
    const least = bandStart(Number(cell));
    return [`${least}-${least + RATING_BAND - 1}`];
  }
  const text = typeof cell === 'object' ? JSON.stringify(cell) : String(cell);
  // A Lichess puzzle has several of each.
  if (column === 'themes' || column === 'openingtags') return text.match(/[^\s,;"'[\]]+/g) ?? [];
  // pandas writes a list into CSV as Python prints it.
  const isList = /^\[(('[^']*'|"[^"]*")[,\s]*)*\]$/.test(text);
  return isList ? Array.from(text.matchAll(/'[^']*'|"[^"]*"/g), ([item]) => item.slice(1, -1)) : [text];
}

export interface Breakdown {
  /** As the target spells it. */
  column: string;
  groupsOf(one: Case): string[];
}

export function breakdownBy(wanted: string, { path, columns }: Layout): Breakdown {
  const stored = columns.map(({ name }) => name).filter((name) => name !== 'teacher_moves');
  const names = [...new Set([...stored, ...Object.keys(OF_ANY_ROW)])];
  const column = names.includes(wanted) ? wanted : names.find((name) => bareName(name) === bareName(wanted));
  if (!column)
    throw new InputError(`${path} has no column ${quote(wanted)}. --by takes one of ${quote(names.join(', '), 600)}.`);
  const derive = stored.includes(column) ? undefined : OF_ANY_ROW[column];
  const bare = bareName(column);
  const seen = new Set<string>();
  const groupsOf = (one: Case): string[] => {
    const named = namesOf(derive ? derive(one) : one.row.cells.get(column), bare);
    const groups = named.length ? [...new Set(named)] : [NONE];
    for (const group of groups) seen.add(group);
    if (seen.size <= MAX_GROUPS) return groups;
    throw new InputError(`${quote(column)} has over ${formatCount(MAX_GROUPS)} values. Give --by a column with fewer.`);
  };
  return { column, groupsOf };
}
