// The rows that may get into the plan: their columns, the numbers by which they compete, and where they wait.

import { withoutClocks } from '../chess/position.js';
import { must } from '../errors.js';
import { ScratchFile } from '../io/scratch.js';
import { type Cell, INT32, listOf, STRING } from '../io/table/columns.js';
import { hashNumber } from '../random.js';
import type { SplitRule } from '../splits/assign.js';
import type { TestSet } from '../splits/stored-games.js';
import type { PlanOptions } from './options.js';

const COLUMNS = [
  { name: 'fen', type: STRING },
  { name: 'split', type: STRING },
  { name: 'source_game_id', type: STRING },
  { name: 'source_ply', type: INT32 },
  { name: 'phase', type: STRING },
  { name: 'source_category', type: STRING },
  { name: 'played_move', type: STRING },
  { name: 'player_elo', type: INT32 },
  { name: 'opponent_elo', type: INT32 },
  { name: 'result', type: STRING },
  { name: 'site', type: STRING },
  { name: 'player', type: STRING },
  { name: 'opponent', type: STRING },
  { name: 'start_fen', type: STRING },
  { name: 'history', type: listOf(STRING) },
] as const;

type SampledColumn = (typeof COLUMNS)[number];
export type SampledCells = Partial<Record<SampledColumn['name'], Cell>>;

/** The options, with what is settled before any row is drawn. */
export interface PlanSettings extends PlanOptions {
  rule: SplitRule;
  testSet: TestSet | undefined;
  /** Position lists add their own columns after these. */
  columns: SampledColumn[];
}

export function sampledColumns({ history, namePlayers }: PlanOptions, { split_by }: SplitRule): SampledColumn[] {
  return COLUMNS.filter(({ name }) => {
    if (name === 'player') return namePlayers || split_by === 'player';
    // A game's split depends on both players, so splitting the rows anew needs both.
    if (name === 'opponent') return split_by === 'player';
    return history || (name !== 'start_fen' && name !== 'history');
  });
}

export interface Candidate {
  /** It competes only with the rows of this stratum. */
  stratum: string;
  /** The lowest numbers are chosen. */
  priority: number;
  /** Its `rowKey`. Of the rows that share one, only one is chosen. */
  key: number;
  /** Rows with the same number count against one game's limit. */
  game: number;
  /** The row's cells, as JSON. */
  row: string;
  /** In place of that column's cell: the first `plies` of its game's moves, which all rows of the game share. */
  history?: { column: number; moves: string[]; plies: number };
}

/** A 52-bit hash of the position without its clocks. Where repeats are kept, it is of the whole FEN and its `owner`. */
export function rowKey(fen: string, owner: string, { keepDuplicates }: PlanOptions): number {
  return hashNumber(keepDuplicates ? `${owner} ${fen}` : withoutClocks(fen));
}

/** Undefined for an id that is not one of ours. */
export function gameNumber(id: string): number | undefined {
  return /^[0-9a-f]{16}$/.test(id) ? Number.parseInt(id.slice(0, 12), 16) : undefined;
}

/** The most moves of history in a batch, but for those of its last row. */
const BATCH_MOVES = 1 << 18;

/** A history is the place of its cell, the number of its game among `games`, and its plies. */
type Block = [rows: Cell[][], histories: ([column: number, game: number, plies: number] | null)[], games: string[][]];

/** Rows on disk. A game's rows share one copy of its moves, since histories grow as the square of its length. */
export class CandidateRows {
  private readonly file = new ScratchFile();
  private readonly blocks: { position: number; bytes: number }[] = [];

  add(candidates: readonly Pick<Candidate, 'row' | 'history'>[]): void {
    if (!candidates.length) return;
    const games: string[][] = [];
    const histories = candidates.map(({ history }) => {
      if (history && history.moves !== games.at(-1)) games.push(history.moves);
      return history && [history.column, games.length - 1, history.plies];
    });
    const rows = candidates.map(({ row }) => row).join();
    const bytes = Buffer.from(`[[${rows}],${JSON.stringify(games.length ? histories : [])},${JSON.stringify(games)}]`);
    this.blocks.push({ position: this.file.append(bytes), bytes: bytes.length });
  }

  /** `chosen` has a 1 for each row to read, in the order in which they were added. */
  *read(chosen: Uint8Array): Generator<Cell[][]> {
    let serial = 0;
    for (const { position, bytes } of this.blocks) {
      const block = Buffer.allocUnsafe(bytes);
      this.file.read(block, position);
      const [rows, histories, games]: Block = JSON.parse(block.toString());
      const batch: Cell[][] = [];
      let moves = 0;
      for (const [at, row] of rows.entries()) {
        if (!chosen[serial++]) continue;
        const history = histories[at];
        batch.push(history ? row.with(history[0], must(games[history[1]]).slice(0, history[2])) : row);
        moves += history?.[2] ?? 0;
        if (moves < BATCH_MOVES) continue;
        yield batch.splice(0);
        moves = 0;
      }
      yield batch;
    }
  }

  close(): void {
    this.file.close();
  }
}
