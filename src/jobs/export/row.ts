import type { Row } from '../../dataset/row.js';
import { type Fields, ROW_FIELDS } from '../../dataset/schema.js';
import { FLOAT32, INT16, listOf } from '../../io/columns.js';
import type { Vocabulary } from '../../players/vocabulary.js';

export type ExportFields = Pick<Row, 'plan_index' | 'fen' | 'split' | 'source_game_id'> & {
  legal_move_ids: number[];
  probabilities: number[];
  best_move_id: number | null;
  value: number | null;
  weight: number;
};

export const EXPORT_FIELDS: Fields<ExportFields> = {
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

export function exportFields(row: Row, vocabulary: Vocabulary, chess960: boolean): ExportFields {
  const { plan_index, fen, split, source_game_id } = row;
  const ranked = row.teacher_moves.map(({ move_uci, policy_probability }) => ({
    id: vocabulary.idOfMove(fen, move_uci, chess960),
    probability: policy_probability,
  }));
  const ascending = ranked.toSorted((a, b) => a.id - b.id);
  return {
    plan_index,
    fen,
    split,
    source_game_id,
    legal_move_ids: ascending.map(({ id }) => id),
    probabilities: ascending.map(({ probability }) => probability),
    best_move_id: ranked[0]?.id ?? null,
    value: row.root_value,
    weight: row.sample_weight,
  };
}
