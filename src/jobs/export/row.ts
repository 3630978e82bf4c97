import type { Row } from '../../dataset/row.js';
import { type Fields, ROW_FIELDS } from '../../dataset/schema.js';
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
  const ranked = row.teacher_moves.map(({ move_uci, policy_probability }) => ({
    id: vocabulary.idOfMove(row.fen, move_uci, chess960),
    probability: policy_probability,
  }));
  const ascending = ranked.toSorted((a, b) => a.id - b.id);
  return {
    legal_move_ids: ascending.map(({ id }) => id),
    probabilities: ascending.map(({ probability }) => probability),
    best_move_id: ranked[0]?.id ?? null,
    value: row.root_value,
    weight: row.sample_weight,
  };
}
