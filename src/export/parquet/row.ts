import { insertSorted } from '../../chess/move-code.js';
import type { DatasetRow, Row } from '../../dataset/row.js';
import { type Fields, ROW_FIELDS } from '../../dataset/schema.js';
import { fail, must, ok, type Result } from '../../errors.js';
import { type Cell, FLOAT32, INT16, listOf } from '../../io/columns.js';
import type { ExportAddition } from '../../store/manifest.js';
import { ADDED_FIELDS, ADDERS, type Exporting } from './additions.js';

/** The columns of an export that a dataset does not have. */
type IdFields = {
  legal_move_ids: number[];
  probabilities: number[];
  best_move_id: number | null;
  value: number | null;
  weight: number;
};

export const EXPORT_FIELDS: Fields<Pick<Row, 'plan_index' | 'fen' | 'split' | 'source_game_id'> & IdFields> = {
  plan_index: ROW_FIELDS.plan_index,
  fen: ROW_FIELDS.fen,
  split: ROW_FIELDS.split,
  source_game_id: ROW_FIELDS.source_game_id,
  legal_move_ids: [listOf(INT16), 'Ids of the legal moves, ascending: the legality mask'],
  probabilities: [listOf(FLOAT32), 'The policy, in the order of `legal_move_ids`'],
  best_move_id: [INT16, "Id of the engine's choice; null without legal moves"],
  value: [FLOAT32, 'q of the best move for the side to move, from -1 to 1; null without legal moves'],
  weight: ROW_FIELDS.sample_weight,
};

export const fieldsWith = (additions: readonly ExportAddition[]): Fields<Record<string, unknown>> => ({
  ...EXPORT_FIELDS,
  ...Object.fromEntries(additions.map((name) => [name, ADDED_FIELDS[name]])),
});

/** The cells that are not copied from the dataset, by their columns' names. */
export function exportedCells(
  row: DatasetRow,
  additions: readonly ExportAddition[],
  exporting: Exporting,
): Result<Record<string, Cell>> {
  const { vocabulary, recipe } = exporting;
  const moves = row.teacher_moves;
  const ucis = moves.map((move) => move.move_uci);
  const ids = vocabulary.idsOfMoves(row.fen, ucis, recipe.chess960);
  // A move's id, and then its place in the row. No position has more than 218 moves.
  const keys: number[] = [];
  for (let rank = 0; rank < ids.length; rank++) insertSorted(keys, 256 * (ids[rank] as number) + rank);
  const ranks = keys.map((key) => key & 255);
  const cells: IdFields & Record<string, Cell> = {
    legal_move_ids: keys.map((key) => key >> 8),
    probabilities: ranks.map((rank) => must(moves[rank]).policy_probability),
    best_move_id: ids[0] ?? null,
    value: row.root_value,
    weight: row.sample_weight,
  };
  for (const name of additions) {
    const cell = ADDERS[name](row, ranks, exporting);
    if (!cell.ok) return fail(`${cell.reason}. Correct the plan, or leave ${name} out of --with`);
    cells[name] = cell.value;
  }
  return ok(cells);
}
