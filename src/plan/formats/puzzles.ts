import { after, parseUciMove } from '../../chess/moves.js';
import { makePositionFen, parsePosition } from '../../chess/position.js';
import { STRING } from '../../io/columns.js';
import { quote } from '../../text.js';
import type { PlanTable, RawRow } from '../table.js';
import type { Header } from './csv.js';

const NAMES =
  'PuzzleId fen Moves Rating RatingDeviation Popularity NbPlays Themes GameUrl OpeningTags OpeningVariation';

/** Older dumps, and pieces cut from newer ones, have no header line. */
export function headerlessPuzzles(firstLine: string): Header | undefined {
  if (!/^\w{5},(\w+\/){7}[^,]+,[a-h][1-8][a-h][1-8][^,]*,\d+,.*lichess\.org/.test(firstLine)) return undefined;
  return { names: NAMES.split(' ').slice(0, firstLine.split(',').length), delimiter: ',', line: 0 };
}

/** A Lichess puzzle's FEN is from before the opponent's move, the first of `Moves`. Other tables pass unchanged. */
export function withPuzzlePositions(table: PlanTable): PlanTable {
  const placeOf = (wanted: string): number =>
    table.columns.findIndex(({ name }) => name.toLowerCase().replace(/[ _]/g, '') === wanted);
  const [fen, moves, url] = [placeOf('fen'), placeOf('moves'), placeOf('gameurl')];
  // A table with game ids is a plan or dataset made from puzzles, whose move has been played already.
  if (placeOf('puzzleid') < 0 || moves < 0 || placeOf('sourcegameid') >= 0) return table;
  function advance(row: RawRow): RawRow {
    const position = parsePosition(String(row.cells[fen] ?? ''), false);
    if (row.fault || !position.ok) return row;
    const [first = ''] = String(row.cells[moves] ?? '').split(/[ ,]/);
    const move = parseUciMove(position.value.chess, first);
    if (!move) return { ...row, fault: `the puzzle's first move, ${quote(first)}, is not legal` };
    const game = /lichess\.org\/(\w{8})/.exec(String(row.cells[url]))?.[1] ?? null;
    return { ...row, cells: [...row.cells.with(fen, makePositionFen(after(position.value.chess, move))), game] };
  }
  return {
    ...table,
    columns: [...table.columns, { name: 'source_game_id', type: STRING }],
    notes: [...table.notes, 'These are Lichess puzzles: each position is the one after the first move of Moves.'],
    async *read(firstRow) {
      for await (const batch of table.read(firstRow)) yield batch.map(advance);
    },
  };
}
