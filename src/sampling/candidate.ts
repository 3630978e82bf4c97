import { withoutClocks } from '../chess/position.js';
import { type Cell, type Column, INT32, listOf, STRING } from '../io/columns.js';
import { fractionOf } from '../random.js';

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
  start_fen?: Cell;
  history?: Cell;
};

const INTEGERS = ['source_ply', 'player_elo', 'opponent_elo'];
const NAMES =
  'fen split source_game_id source_ply phase source_category played_move player_elo opponent_elo result site';

export function planColumns(withHistory: boolean): Column[] {
  const history = [
    { name: 'start_fen', type: STRING },
    { name: 'history', type: listOf(STRING) },
  ];
  const columns = NAMES.split(' ').map((name) => ({ name, type: INTEGERS.includes(name) ? INT32 : STRING }));
  return withHistory ? [...columns, ...history] : columns;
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
  /** A 52-bit hash of the position without its clocks. */
  position: number;
  /** Rows with the same number count against one game's limit. */
  game: number;
  /** The row's cells, as JSON. */
  row: string;
}

export function makeCandidate(
  fields: PlanFields,
  columns: readonly Column[],
  place: Pick<Candidate, 'stratum' | 'priority' | 'game'>,
  ownCells: Cell[] = [],
): Candidate {
  const row = JSON.stringify(columns.map(({ name }) => fields[name as keyof PlanFields] ?? null).concat(ownCells));
  return { ...place, position: fractionOf(withoutClocks(fields.fen)) * 2 ** 52, row };
}
