import { insertSorted } from '../../chess/move-code.js';
import type { Row } from '../../dataset/row.js';
import { type Fields, ROW_FIELDS } from '../../dataset/schema.js';
import { must } from '../../errors.js';
import { FLOAT32, INT16, listOf } from '../../io/columns.js';
import type { Vocabulary } from '../../players/vocabulary.js';

/** The columns of an export that a dataset does not have. */
export type IdFields = {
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

/** Whether a column of the plan is kept. */
export const isPassedOn = ({ name }: { name: string }): boolean => !Object.hasOwn(EXPORT_FIELDS, name);

export function idFields(row: Row, vocabulary: Vocabulary, chess960: boolean): IdFields {
  const moves = row.teacher_moves;
  const ucis = moves.map((move) => move.move_uci);
  const ids = vocabulary.idsOfMoves(row.fen, ucis, chess960);
  // A move's id, and then its place in the row. No position has more than 218 moves.
  const keys: number[] = [];
  for (let rank = 0; rank < ids.length; rank++) insertSorted(keys, 256 * (ids[rank] as number) + rank);
  const [ascending, probabilities]: [number[], number[]] = [[], []];
  for (const key of keys) {
    ascending.push(key >> 8);
    probabilities.push(must(moves[key & 255]).policy_probability);
  }
  return {
    legal_move_ids: ascending,
    probabilities,
    best_move_id: ids[0] ?? null,
    value: row.root_value,
    weight: row.sample_weight,
  };
}
