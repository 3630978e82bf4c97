import type { Cell, Column } from '../io/columns.js';

/** A row as its file holds it. */
export interface RawRow {
  cells: Cell[];
  /** Where a person would look for it, in a text file. */
  line?: number;
  /** Why the row cannot be read. It then has `text`, but no usable cells. */
  fault?: string;
  text?: string;
}

/** What every plan format is reduced to. It can be read any number of times. */
export interface PlanTable {
  columns: Column[];
  rows: number;
  notes: string[];
  /** The file says that its castling is Chess960. */
  isChess960?: boolean;
  read(firstRow: number): AsyncIterable<RawRow[]>;
  /** Which file of a folder holds a row. */
  fileOf?(row: number): string;
}

/** Columns with a meaning, other than `fen`, `split` and `source_game_id`, and whether they hold whole numbers. */
export const OPTIONAL_COLUMNS = new Map([
  ['source_ply', 'integer'],
  ['phase', 'text'],
  ['source_category', 'text'],
  ['played_move', 'text'],
  ['player_elo', 'integer'],
]);

export function isKnownColumn(name: string): boolean {
  return name === 'fen' || name === 'split' || name === 'source_game_id' || OPTIONAL_COLUMNS.has(name);
}

/** `Source Game ID` and `sourceGameId` both mean `source_game_id`. Names without a meaning stay as they are. */
export function canonicalName(header: string): string {
  const letters = header.toLowerCase().replace(/[\s_.-]/g, '');
  const known = ['fen', 'split', 'source_game_id', ...OPTIONAL_COLUMNS.keys()];
  return known.find((name) => name.replaceAll('_', '') === letters) ?? header.trim();
}

/** How spreadsheets, pandas and R write a missing value. */
export const MISSING = /^(|-|\?|#?n\/a|na|<na>|nan|null|none|\\n)$/i;
