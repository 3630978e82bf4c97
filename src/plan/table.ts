// What every plan format is reduced to, and the column names that have a meaning.

import { type Cell, type Column, INT32, STRING } from '../io/table/columns.js';
import type { ZipMember } from '../io/text/zip.js';
import type { Parent } from '../splits/inherit.js';
import type { Sampling } from '../store/provenance.js';

/** How a plan is to be read. */
export interface PlanReading {
  chess960: boolean;
  /** It is a source for `plan`, which keeps EPD's operations and columns that labelling would replace. */
  isSource?: boolean;
  /** Its positions are only compared with others. So a puzzle stays at its first, and any castling is accepted. */
  isCompared?: boolean;
  member?: ZipMember | undefined;
}

/** A row as its file holds it. */
export interface RawRow {
  cells: Cell[];
  /** Where a person would look for it, in a text file. */
  line?: number;
  /** Why the row cannot be read. It then has `text`, but no usable cells. */
  fault?: string;
  text?: string;
}

/** Its rows can be read any number of times. */
export interface PlanTable {
  columns: Column[];
  rows: number;
  notes: string[];
  warnings?: string[];
  /** The file says that its castling is Chess960. */
  isChess960?: boolean;
  /** What a plan file of ours says of its sources. */
  sampling?: Sampling | undefined;
  /** What its files say is held out. */
  parents?: Parent[];
  /** The column that its `source_game_id` was taken from. */
  gameColumn?: string;
  /** The manifest's `plan_reader`: the version of the rules that it is read by. Parquet's are still the first. */
  readerVersion?: 2 | 3;
  read(firstRow: number): AsyncIterable<RawRow[]>;
  /** Which file of a folder holds a row. */
  fileOf?(row: number): string;
}

/** Reads a table's rows, each changed by `change`. */
export function mapRows(table: PlanTable, change: (row: RawRow) => RawRow): PlanTable['read'] {
  return async function* (firstRow) {
    for await (const batch of table.read(firstRow)) yield batch.map(change);
  };
}

/** The batches without their first `count` items. */
export async function* skipItems<Item>(batches: AsyncIterable<Item[]>, count: number): AsyncGenerator<Item[]> {
  let left = count;
  for await (const batch of batches) {
    if (left < batch.length) yield batch.slice(left);
    left = Math.max(0, left - batch.length);
  }
}

export const KEY_COLUMNS = ['fen', 'split', 'source_game_id'];

/** The other columns with a meaning, and their types. */
export const OPTIONAL_COLUMNS = new Map([
  ['source_ply', INT32],
  ['phase', STRING],
  ['source_category', STRING],
  ['played_move', STRING],
  ['player_elo', INT32],
]);

export const KNOWN_COLUMNS = [...KEY_COLUMNS, ...OPTIONAL_COLUMNS.keys()];

/** A name without its case and separators. */
export const bareName = (name: string): string => name.toLowerCase().replace(/[\s_.-]/g, '');

/** The bare names of columns that hold a game, best first. `AN` is Kaggle's name for algebraic notation. */
export const MOVE_COLUMNS = 'pgn movetext movessan moves movesuci an transcript sanmoves ucimoves movelist'.split(' ');

const BY_BARE_NAME = new Map(KNOWN_COLUMNS.map((name) => [bareName(name), name]));

/** `Source Game ID` and `sourceGameId` both mean `source_game_id`. Names without a meaning stay as they are. */
export function canonicalName(header: string): string {
  return BY_BARE_NAME.get(bareName(header)) ?? header.trim();
}

/** How spreadsheets, pandas and R write a missing value. */
export const MISSING = /^(|-|\?|#?n\/a|na|<na>|nan|null|none|\\n)$/i;
