// A batch of a scored folder, with defaults for the columns that another tool left out.

import { InputError, must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import type { Selection } from '../io/parquet-groups.js';
import { gameIdOfPosition } from '../splits/identity.js';
import { MoveColumns } from './moves.js';
import { type Batch, cellsIn, valuesIn } from './reader.js';
import type { TeacherMove } from './row.js';
import type { ScoredShard } from './scored.js';

const COLUMNS = [
  'fen',
  'teacher_moves',
  'plan_index',
  'split',
  'source_game_id',
  'phase',
  'source_category',
  'best_move',
  'sample_weight',
  'zero_weight_reason',
];
const PLAY_COLUMNS = ['played_move', 'player_elo'];
const FIELDS: (keyof TeacherMove)[] = [
  'move_uci',
  'score_cp',
  'mate_distance',
  'depth',
  'searched',
  'policy_probability',
];

/** The moves' fields are most of the work of decoding. Our own moves are in rank order, so they need no ranks. */
export function scoredSelection({ play, bounds, ranks }: Record<'play' | 'bounds' | 'ranks', boolean>): Selection {
  const fields = [...FIELDS, ...(bounds ? ['bound'] : []), ...(ranks ? ['rank'] : [])];
  return { columns: play ? [...COLUMNS, ...PLAY_COLUMNS] : COLUMNS, fields: new Map([['teacher_moves', fields]]) };
}

export interface ScoredBatch {
  length: number;
  /** `plan_index`, or else the row's number in the folder. */
  index: number[];
  fen: string[];
  split: string[];
  game: string[];
  phase: Cell[];
  source: Cell[];
  moves: MoveColumns;
  bestMove: Cell[];
  zeroWeight: Cell[];
  playedMove: Cell[];
  rating: Cell[];
}

/** A batch's `teacher_moves`, each move known to have a score. */
export function checkedMoves({ path, firstRow, columns }: Batch): MoveColumns {
  const moves = new MoveColumns(must(columns.get('teacher_moves')));
  const at = moves.findUnscored();
  if (at < 0) return moves;
  throw new InputError(
    `${path}, row ${firstRow + at}: a move has neither score_cp nor a non-zero mate_distance. Correct or drop the row.`,
  );
}

export function scoredBatch(batch: Batch, shard: Pick<ScoredShard, 'split' | 'rowsBefore'>): ScoredBatch {
  const firstRow = shard.rowsBefore + batch.firstRow;
  const column = (name: string): Cell[] => valuesIn(batch, name);
  const fen = column('fen').map(String);
  const moves = checkedMoves(batch);
  const weights = column('sample_weight');
  return {
    length: batch.length,
    index: column('plan_index').map((index, at) => Number(index ?? firstRow + at)),
    fen,
    split: column('split').map((split) => String(split ?? shard.split)),
    game: cellsIn(batch, 'source_game_id').map((game, at) => String(game ?? gameIdOfPosition(must(fen[at])))),
    phase: column('phase'),
    source: column('source_category'),
    moves,
    bestMove: column('best_move').map(
      (best, at) => best ?? (moves.end(at) > moves.start(at) ? moves.uci(moves.firstRanked(at)) : null),
    ),
    zeroWeight: column('zero_weight_reason').map((reason, at) => reason || (weights[at] === 0 ? 'unstated' : null)),
    playedMove: column('played_move'),
    rating: column('player_elo'),
  };
}
