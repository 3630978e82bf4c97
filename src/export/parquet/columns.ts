// The columns of an export to Parquet, and how their cells follow from a dataset's row.

import { insertSorted } from '../../chess/moves.js';
import { gameOfRow, PlayedGame } from '../../chess/played-game.js';
import { trustedPosition } from '../../chess/position.js';
import { type DatasetRow, labelOf, type Row, scoreOf } from '../../dataset/row.js';
import { type Fields, ROW_FIELDS } from '../../dataset/schema.js';
import { fail, must, ok, type Result } from '../../errors.js';
import { BINARY, type Cell, FLOAT32, INT16, listOf } from '../../io/table/columns.js';
import { FEATURES, featuresOf } from '../../players/human/features.js';
import { ENCODINGS } from '../../players/model/encodings.js';
import { encodeTactics, MOVE_BYTES, POSITION_BYTES } from '../../players/tactics/encode.js';
import type { Vocabulary } from '../../players/vocabulary.js';
import { policyValues, utilitiesOf } from '../../recipe/policy.js';
import { quote } from '../../text.js';
import type { ExportSettings } from '../export.js';
import { outcomeOf } from '../outcome.js';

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

/** What `--with` can add. */
export const EXPORT_ADDITIONS = [
  'board',
  'scores',
  'wdl',
  'played_move_id',
  'outcome',
  'features',
  'tactics',
  'utilities',
] as const;

export type ExportAddition = (typeof EXPORT_ADDITIONS)[number];

/** `board` brings along all else that the `board` student learns from. */
export const withCompanions = (additions: ExportAddition[]): ExportAddition[] =>
  additions.includes('board') ? [...new Set([...additions, 'tactics', 'utilities'] as const)] : additions;

export const ADDED_FIELDS: Fields<Record<ExportAddition, unknown>> = {
  board: [BINARY, 'The `board` encoding: 16 planes of 8 by 8, one byte a square, in hundredths'],
  tactics: [
    BINARY,
    `The \`tactics\` encoding: ${POSITION_BYTES} signed bytes, and ${MOVE_BYTES} for each move, in the order of \`legal_move_ids\``,
  ],
  utilities: [
    listOf(FLOAT32),
    "Each move's score on a scale that does not saturate, in the order of `legal_move_ids`: `0.6 * asinh(cp / 360)`, or `3 + 1 / sqrt(n)` for a mate in n",
  ],
  scores: [
    listOf(FLOAT32),
    "Each move's q, in the order of `legal_move_ids`. The policy is the softmax of these over the temperature.",
  ],
  wdl: [
    listOf(FLOAT32),
    "The engine's probabilities of a win, a draw and a loss for the side to move; null without them",
  ],
  played_move_id: [INT16, 'Id of `played_move`; null without one'],
  outcome: [INT16, '`result` for the side to move: 1 won, 0 drawn, -1 lost; null if unknown'],
  features: [BINARY, `What a human model reads: ${FEATURES} bytes for each move, in the order of \`legal_move_ids\``],
};

export const fieldsWith = (additions: readonly ExportAddition[]): Fields<Record<string, unknown>> => ({
  ...EXPORT_FIELDS,
  ...Object.fromEntries(additions.map((name) => [name, ADDED_FIELDS[name]])),
});

/** The plan's columns that additions are made from. */
export const SOURCE_COLUMNS: Partial<Record<ExportAddition, string>> = {
  played_move_id: 'played_move',
  outcome: 'result',
  features: 'history',
};

interface MoveEncoding extends Pick<ExportSettings, 'policy' | 'chess960'> {
  vocabulary: Vocabulary;
}

/** `ranks` are the places of the row's moves, in the order of their ids. */
type Adder = (row: DatasetRow, ranks: readonly number[], encoding: MoveEncoding) => Result<Cell>;

const scoredMoves = ({ teacher_moves }: DatasetRow) =>
  teacher_moves.map((move) => ({ score: scoreOf(move), searched: move.searched }));

const inOrder = (values: number[], ranks: readonly number[]): Result<Cell> =>
  ok(ranks.map((rank) => values[rank] as number));

const ADDERS: Record<ExportAddition, Adder> = {
  board({ fen }, _, { chess960 }) {
    const planes = ENCODINGS.board.encode(PlayedGame.from(trustedPosition(fen, chess960)));
    const hundredths = Buffer.allocUnsafe(planes.length);
    for (let at = 0; at < planes.length; at++) hundredths[at] = 100 * (planes[at] as number) + 0.5;
    return ok(hundredths.toString('base64'));
  },
  tactics({ fen, teacher_moves }, ranks, { chess960 }) {
    const { chess, legalMoves } = PlayedGame.from(trustedPosition(fen, chess960));
    const moves = ranks.map((rank) => must(legalMoves.get(must(teacher_moves[rank]).move_uci)));
    return ok(Buffer.from(encodeTactics(chess, moves).buffer).toString('base64'));
  },
  utilities: (row, ranks) => inOrder(utilitiesOf(scoredMoves(row)), ranks),
  scores: (row, ranks, { policy }) => inOrder(policyValues(scoredMoves(row), policy), ranks),
  wdl: ({ root_wdl: wdl }) => ok(wdl && [wdl.win / 1000, wdl.draw / 1000, wdl.loss / 1000]),
  played_move_id({ fen, legal_moves, played_move }, _, { chess960, vocabulary }) {
    if (!played_move || !legal_moves.length) return ok(null);
    const move = legal_moves.find((uci) => uci === played_move);
    if (!move) return fail(`played_move ${quote(String(played_move))} is not a legal move`);
    return ok(vocabulary.idsOfMoves(fen, [move], chess960)[0] ?? null);
  },
  outcome: outcomeOf,
  features(row, ranks, { chess960 }) {
    const game = gameOfRow(row.fen, row.history, row.start_fen, chess960);
    if (!game.ok) return game;
    const moves = ranks.map((rank) => must(row.teacher_moves[rank]).move_uci);
    return ok(moves.length ? Buffer.from(featuresOf(game.value, labelOf(row), moves).buffer).toString('base64') : '');
  },
};

/** The cells that are not copied from the dataset, by their columns' names. */
export function exportedCells(
  row: DatasetRow,
  additions: readonly ExportAddition[],
  encoding: MoveEncoding,
): Result<Record<string, Cell>> {
  const { vocabulary, chess960 } = encoding;
  const moves = row.teacher_moves;
  const ucis = moves.map((move) => move.move_uci);
  const ids = vocabulary.idsOfMoves(row.fen, ucis, chess960);
  // A move's id, and then its place in the row. No position has more than 218 moves.
  const keys: number[] = [];
  for (let rank = 0; rank < ids.length; rank++) insertSorted(keys, 256 * (ids[rank] as number) + rank);
  const ranks = keys.map((key) => key & 255);
  const cells: IdFields & Record<string, Cell> = {
    legal_move_ids: keys.map((key) => key >> 8),
    probabilities: ranks.map((rank) => must(moves[rank]).policy_probability),
    best_move_id: ids[ucis.indexOf(row.best_move ?? '')] ?? null,
    value: row.root_value,
    weight: row.sample_weight,
  };
  for (const name of additions) {
    const cell = ADDERS[name](row, ranks, encoding);
    if (!cell.ok) return fail(`${cell.reason}. Correct the plan, or leave ${name} out of --with`);
    cells[name] = cell.value;
  }
  return ok(cells);
}
