import { withoutClocks } from '../chess/position.js';
import { type Cell, type Column, INT32, listOf, STRING } from '../io/columns.js';
import { hashNumber } from '../random.js';
import type { SplitRule } from '../splits/deal.js';

export type PlanFields = {
  fen: string;
  split: string;
  source_game_id: string;
  source_ply: Cell;
  phase: Cell;
  source_category: Cell;
  played_move: Cell;
  player_elo: Cell;
  opponent_elo: Cell;
  result: Cell;
  site: Cell;
  player?: Cell;
  opponent?: Cell;
  start_fen?: Cell;
  history?: Cell;
};

const INTEGERS = ['source_ply', 'player_elo', 'opponent_elo'];
const NAMES =
  'fen split source_game_id source_ply phase source_category played_move player_elo opponent_elo result site';

/** The places of the first three. */
export const [FEN, SPLIT, GAME] = [0, 1, 2];

export function planColumns({
  history,
  namesPlayers,
  rule,
}: {
  history: boolean;
  namesPlayers: boolean;
  rule: SplitRule;
}): Column[] {
  const names = [
    ...NAMES.split(' '),
    ...(namesPlayers ? ['player'] : []),
    // A game's split depends on both players, so dealing the rows anew needs both.
    ...(rule.split_by === 'player' ? ['opponent'] : []),
    ...(history ? ['start_fen', 'history'] : []),
  ];
  return names.map((name) => ({
    name,
    type: name === 'history' ? listOf(STRING) : INTEGERS.includes(name) ? INT32 : STRING,
  }));
}

/** Which quotas are in force. A row competes only with those of its stratum: one category, phase and rating band. */
export interface Strata {
  byCategory: boolean;
  byPhase: boolean;
  bandWidth: number | undefined;
}

export type Stratum = [category: string | null, phase: string | null, minElo: number | null];

/** The stratum as JSON; undefined for a row without the rating that bands need. */
export function stratumKey(strata: Strata, category: string, phase: string, rating: number | null): string | undefined {
  const { bandWidth } = strata;
  if (bandWidth && rating === null) return undefined;
  const band = bandWidth && rating !== null ? rating - (rating % bandWidth) : null;
  return JSON.stringify([strata.byCategory ? category : null, strata.byPhase ? phase : null, band] satisfies Stratum);
}

/** A row that may get into the plan. Those with the lowest `priority` numbers are chosen. */
export interface Candidate {
  stratum: string;
  priority: number;
  /** Its `rowKey`. Of the rows that share one, only one is chosen. */
  position: number;
  /** Rows with the same number count against one game's limit. */
  game: number;
  /** The row's cells, as JSON. */
  row: string;
  /** In place of that column's cell: the first `plies` of its game's moves, which all rows of the game share. */
  history?: { column: number; moves: string[]; plies: number } | undefined;
}

/** A 52-bit hash of the position without its clocks. Where repeats are kept, it is of the whole FEN within its `owner`. */
export function rowKey(fen: string, owner: string | undefined): number {
  return hashNumber(owner === undefined ? withoutClocks(fen) : `${owner} ${fen}`);
}

/** Undefined for an id that is not one of ours. */
export function gameNumber(id: string): number | undefined {
  return /^[0-9a-f]{16}$/.test(id) ? Number.parseInt(id.slice(0, 12), 16) : undefined;
}

export function makeCandidate(
  fields: PlanFields,
  columns: readonly Column[],
  place: Omit<Candidate, 'row'>,
  ownCells: Cell[] = [],
): Candidate {
  const row = JSON.stringify(columns.map(({ name }) => fields[name as keyof PlanFields] ?? null).concat(ownCells));
  return { ...place, row };
}
