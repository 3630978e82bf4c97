import type { Cell, Column } from '../io/columns.js';
import type { ZipMember } from '../io/zip.js';
import type { Parent } from '../splits/inherit.js';
import type { Sampling } from '../store/provenance.js';

/** How a plan is to be read. */
export interface PlanReading {
  chess960: boolean;
  /**
   * By the rules of 0.1.0, which took scores for clocks, `+56` for text and `Infinity` for null, and knew no notes,
   * `.plain` or `GameId`. What it began is continued and repaired by them, so that all its rows agree.
   */
  isVersion1?: boolean;
  /** As releases before 0.3.0 did, it takes games from `source_game_id` alone. What they began goes on that way. */
  ignoresGameColumn?: boolean;
  /** As releases before 0.3.0 did, it takes puzzles without a `PuzzleId` for plain positions. */
  needsPuzzleId?: boolean;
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

/** What every plan format is reduced to. It can be read any number of times. */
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
  /** It holds puzzles, although its file has no `PuzzleId`. */
  lacksPuzzleId?: boolean;
  /** No rule for reading it has changed since 0.1.0. */
  isReadAsInVersion1?: boolean;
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

/** A name without its case and separators. */
export const bareName = (name: string): string => name.toLowerCase().replace(/[\s_.-]/g, '');

/** The bare names of columns that hold a game, best first. `AN` is Kaggle's name for algebraic notation. */
export const MOVE_COLUMNS = 'pgn movetext movessan moves movesuci an transcript sanmoves ucimoves movelist'.split(' ');

/** `Source Game ID` and `sourceGameId` both mean `source_game_id`. Names without a meaning stay as they are. */
export function canonicalName(header: string): string {
  const letters = bareName(header);
  const known = ['fen', 'split', 'source_game_id', ...OPTIONAL_COLUMNS.keys()];
  return known.find((name) => name.replaceAll('_', '') === letters) ?? header.trim();
}

/** How spreadsheets, pandas and R write a missing value. */
export const MISSING = /^(|-|\?|#?n\/a|na|<na>|nan|null|none|\\n)$/i;
