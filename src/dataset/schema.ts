import {
  BOOL,
  type Column,
  type ColumnType,
  FLOAT32,
  INT16,
  INT32,
  INT64,
  listOf,
  STRING,
  structOf,
} from '../io/columns.js';
import type { StandardFields, TeacherMove } from './row.js';

export type Fields<Shape> = Record<keyof Shape, [type: ColumnType, meaning: string]>;

export function columnsOf(fields: Record<string, [ColumnType, string]>): Column[] {
  return Object.entries(fields).map(([name, [type]]) => ({ name, type }));
}

export const MOVE_FIELDS: Fields<TeacherMove> = {
  move_uci: [STRING, 'The move, in UCI'],
  rank: [INT16, "From 1: searched moves in the engine's order, then the rest by falling q, ties by UCI"],
  score_cp: [INT32, 'Centipawns for the side to move; null for a mate'],
  mate_distance: [INT16, 'Moves to mate, positive when the mover mates; otherwise null'],
  nodes: [INT64, 'Nodes of the whole search; 0 if unsearched'],
  depth: [INT16, 'Depth of this line; 0 if unsearched'],
  seldepth: [INT16, 'Selective depth of this line; 0 if unsearched'],
  searched: [BOOL, 'Whether the score comes from a real search'],
  policy_probability: [FLOAT32, 'The training target; at least 2^-126'],
  bound: [STRING, '`lower` or `upper` where the search ended with only a bound; otherwise null'],
};

export const MOVE_TYPE: ColumnType = { kind: 'struct', fields: columnsOf(MOVE_FIELDS) };

/** The one declaration of a row. The Arrow schema, the card and the docs follow from it. */
export const ROW_FIELDS: Fields<StandardFields> = {
  plan_index: [INT64, 'Row number in the plan, from 0'],
  fen: [STRING, 'Six fields; an en passant square only when the capture is legal'],
  split: [STRING, 'The split, the same for all rows of a game'],
  source_game_id: [STRING, 'The game; for a position without one, a hash of the position'],
  legal_moves: [listOf(STRING), 'UCI, in ASCII order; castling is `e1g1` (Chess960: king takes rook)'],
  teacher_moves: [listOf(MOVE_TYPE), 'One per legal move, in rank order'],
  best_move: [STRING, "The engine's choice, rank 1; null without legal moves"],
  principal_variation: [listOf(STRING), "The engine's line, from `best_move`"],
  root_value: [FLOAT32, 'q of `best_move`, from -1 to 1'],
  root_wdl: [
    structOf({ win: INT16, draw: INT16, loss: INT16 }),
    '`win`, `draw`, `loss` per mille, where the engine gives them',
  ],
  sample_weight: [FLOAT32, '0 where there is no policy signal, else 1'],
  zero_weight_reason: [STRING, 'Why the weight is 0; otherwise null'],
  engine_id: [STRING, 'Which engine labelled the row; see `engine_builds` in the manifest'],
};

export const ROW_COLUMNS: Column[] = columnsOf(ROW_FIELDS);

/** The meaning of the columns that a plan may bring along. */
export const PLAN_COLUMN_MEANINGS = new Map([
  ['source_ply', 'Half-moves played in the game before this position'],
  ['phase', 'Phase of the game'],
  ['source_category', 'Kind of source, such as human, engine or self-play'],
  ['played_move', 'The move played in the game, in UCI'],
  ['player_elo', 'Rating of the side to move'],
  ['opponent_elo', 'Rating of the other side'],
  ['result', 'Result of the game'],
  ['site', "The game's `Site` tag"],
  ['player', 'Name of the side to move'],
  ['opponent', 'Name of the other side'],
  ['start_fen', 'The position in which the game began'],
  ['history', 'The moves that led here, in UCI'],
]);
