import { parseMove, spellMove } from '../chess/moves.js';
import { type Position, parsePosition } from '../chess/position.js';
import type { Rejection } from '../dataset/rejections.js';
import { fail, InputError, ok, type Result } from '../errors.js';
import { cellValue } from '../io/cell-values.js';
import { type Cell, type Column, INT32, STRING, typeName } from '../io/columns.js';
import { gameIdOfPosition } from '../splits/identity.js';
import { parseSplit } from '../splits/names.js';
import { quote } from '../text.js';
import { isKnownColumn, MISSING, OPTIONAL_COLUMNS, type RawRow } from './table.js';

/** A valid row. Its split is not settled yet, since another row of its game may give one. */
export interface ParsedRow {
  index: number;
  line: number | undefined;
  fen: string;
  givenSplit: string | undefined;
  game: string;
  extras: Cell[];
  droppedRights: boolean;
}

/** Keeps a line of `rejected.jsonl` short enough to be read again, however its text is escaped. */
const MAX_REJECTED_CHARS = 100_000;
const KEYS = ['fen', 'split', 'source_game_id'];
/** Also as spreadsheets write them: `1500.0`, `1,500`. `1.500` could be either of two numbers. */
const INTEGER = /^\+?(\d{1,9}|\d{1,3}[,' \u00a0\u202f]\d{3})(?:[.,]00?)?$/;

function textOf(cell: Cell | undefined): string | undefined {
  const text = String(cell ?? '').trim();
  return MISSING.test(text) ? undefined : text;
}

function parseOptional(name: string, cell: Cell | undefined, position: Position): Result<Cell> {
  const text = textOf(cell);
  if (text === undefined) return ok(null);
  if (name === 'played_move') {
    const move = parseMove(position.chess, text);
    if (!move) return fail(`played_move ${quote(text)} is not a legal move in this position`);
    return ok(spellMove(position.chess, move, position.chess960));
  }
  if (OPTIONAL_COLUMNS.get(name) === 'text') return ok(text);
  const digits = INTEGER.exec(text)?.[1];
  return digits
    ? ok(Number(digits.replace(/\D/g, '')))
    : fail(`${name} ${quote(text)} is not a whole number from 0 up`);
}

/** Turns raw rows into valid ones, the same way for every format. */
export class RowParser {
  /** The columns that pass through, with the known ones in their standard types. */
  readonly extraColumns: Column[] = [];
  private readonly extraPlaces: number[] = [];
  private readonly places: Record<'fen' | 'split' | 'game', number>;

  constructor(
    path: string,
    private readonly columns: Column[],
    private readonly chess960: boolean,
  ) {
    const placeOf = (wanted: string): number => columns.findIndex(({ name }) => name === wanted);
    this.places = { fen: placeOf('fen'), split: placeOf('split'), game: placeOf('source_game_id') };
    for (const [place, { name, type }] of columns.entries()) {
      const isBinaryId = name === 'source_game_id' && type.kind === 'binary';
      if (isKnownColumn(name) && !isBinaryId && !['string', 'int', 'float', 'decimal', 'null'].includes(type.kind)) {
        throw new InputError(`${path}: column "${name}" is ${typeName(type)}. Cast it to text or whole numbers.`);
      }
      if (KEYS.includes(name)) continue;
      const known = OPTIONAL_COLUMNS.get(name);
      this.extraColumns.push({ name, type: known ? (known === 'text' ? STRING : INT32) : type });
      this.extraPlaces.push(place);
    }
  }

  parse(raw: RawRow, index: number): ParsedRow | Rejection {
    const { cells, line } = raw;
    const fen = String(cells[this.places.fen] ?? '');
    const reject = (reason: string): Rejection => {
      return { plan_index: index, line, input: (raw.text ?? fen).slice(0, MAX_REJECTED_CHARS), reason };
    };
    if (raw.fault) return reject(raw.fault);
    const position = parsePosition(fen, this.chess960);
    if (!position.ok) return reject(position.reason);
    const splitText = textOf(cells[this.places.split]);
    const split = splitText === undefined ? ok(undefined) : parseSplit(splitText);
    if (!split.ok) return reject(split.reason);
    const extras: Cell[] = [];
    for (const [column, { name }] of this.extraColumns.entries()) {
      const place = this.extraPlaces[column] as number;
      const [cell, { type }] = [cells[place] ?? null, this.columns[place] as Column];
      const value = OPTIONAL_COLUMNS.has(name) ? parseOptional(name, cellValue(type, cell), position.value) : ok(cell);
      if (!value.ok) return reject(value.reason);
      extras.push(value.value);
    }
    return {
      index,
      line,
      fen: position.value.fen,
      givenSplit: split.value,
      game: textOf(cells[this.places.game]) ?? gameIdOfPosition(position.value.fen),
      extras,
      droppedRights: position.value.droppedRights,
    };
  }
}
