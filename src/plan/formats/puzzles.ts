// Lichess puzzles, whose position is the one after the opponent's move.

import { after, parseUciMove } from '../../chess/moves.js';
import { movesIn } from '../../chess/played-game.js';
import { makePositionFen, parsePosition } from '../../chess/position.js';
import { type Cell, STRING } from '../../io/table/columns.js';
import { quote } from '../../text.js';
import { bareName, mapRows, type PlanReading, type PlanTable, type RawRow } from '../table.js';
import type { Header } from './csv.js';

const NAMES =
  'PuzzleId fen Moves Rating RatingDeviation Popularity NbPlays Themes GameUrl OpeningTags OpeningVariation';

/** With `Moves`, any of these shows that a table without `PuzzleId` holds puzzles. */
const TELLING_COLUMNS = ['themes', 'ratingdeviation', 'nbplays', 'popularity'];

/** Older dumps, and pieces cut from newer ones, have no header line. */
export function headerlessPuzzles(firstLine: string): Header | undefined {
  if (!/^\w{5},(\w+\/){7}[^,]+,[a-h][1-8][a-h][1-8][^,]*,\d+,.*lichess\.org/.test(firstLine)) return undefined;
  return { names: NAMES.split(' ').slice(0, firstLine.split(',').length), delimiter: ',', line: 0 };
}

/** Where a puzzle's solution is among these columns, or -1 if they are not a puzzle's. */
export function solutionColumn(columns: readonly { name: string }[]): number {
  const names = columns.map(({ name }) => bareName(name));
  return names.includes('puzzleid') ? names.indexOf('moves') : -1;
}

/** The Hub's `GameId` is the end of the address, such as `AbCd1234/black#48`. */
function gameOf(url: Cell | undefined, id: Cell | undefined): string | null {
  const address = `${url ?? ''} ${id ?? ''}`;
  return (
    /lichess\.org\/(\w{8})/.exec(address)?.[1] ?? (String(id ?? '').replace(/(\/(white|black))?(#.*)?$/s, '') || null)
  );
}

/** A Lichess puzzle's FEN is from before the opponent's move, the first of `Moves`. Other tables pass unchanged. */
export function withPuzzlePositions(path: string, table: PlanTable, { isCompared }: PlanReading): PlanTable {
  const placeOf = (wanted: string): number => table.columns.findIndex(({ name }) => bareName(name) === wanted);
  const [fen, moves, url] = [placeOf('fen'), placeOf('moves'), placeOf('gameurl')];
  const id = placeOf('gameid');
  const lacksPuzzleId = placeOf('puzzleid') < 0;
  const arePuzzles = !lacksPuzzleId || TELLING_COLUMNS.some((name) => placeOf(name) >= 0);
  // A table with game ids is a plan or dataset made from puzzles, whose move has been played already.
  if (!arePuzzles || moves < 0 || placeOf('sourcegameid') >= 0) return table;
  function advance(row: RawRow): RawRow {
    const added = [...(lacksPuzzleId ? [null] : []), gameOf(row.cells[url], row.cells[id])];
    if (isCompared) return { ...row, cells: [...row.cells, ...added] };
    const position = parsePosition(String(row.cells[fen] ?? ''), false);
    if (row.fault || !position.ok) return row;
    const [first = ''] = movesIn(row.cells[moves]);
    const move = parseUciMove(position.value.chess, first);
    if (!move) return { ...row, fault: `the puzzle's first move, ${quote(first)}, is not legal` };
    return { ...row, cells: [...row.cells.with(fen, makePositionFen(after(position.value.chess, move))), ...added] };
  }
  return {
    ...table,
    readerVersion: lacksPuzzleId ? 3 : 2,
    // A dataset made from these rows needs a `PuzzleId` column to be recognised as puzzles.
    columns: table.columns.concat(
      [...(lacksPuzzleId ? ['PuzzleId'] : []), 'source_game_id'].map((name) => ({ name, type: STRING })),
    ),
    notes: [...table.notes, 'These are Lichess puzzles: each position is the one after the first move of Moves.'],
    warnings:
      url < 0 && id < 0 ? [`${path} has no GameUrl or GameId, so puzzles from one game may land in two splits.`] : [],
    read: mapRows(table, advance),
  };
}
