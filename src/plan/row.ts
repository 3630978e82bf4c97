// Turns a raw row of any format into a valid row, or a rejection.

import { parseMove, spellMove } from '../chess/moves.js';
import { type Position, parsePosition } from '../chess/position.js';
import type { Rejection } from '../dataset/rejections.js';
import { fail, InputError, ok, type Result } from '../errors.js';
import { type Cell, type Column, cellValue, STRING, typeName } from '../io/table/columns.js';
import { parseSplit } from '../splits/names.js';
import { gameIdOfPosition } from '../splits/row-origin.js';
import { quote } from '../text.js';
import { KEY_COLUMNS, KNOWN_COLUMNS, MISSING, OPTIONAL_COLUMNS, type RawRow } from './table.js';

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

/** For a message. */
export const placeOfRow = (
  row: { line?: number | undefined } & ({ index: number } | { plan_index: number }),
): string => (row.line ? `line ${row.line}` : `row ${'index' in row ? row.index : row.plan_index}`);

/** Keeps a line of `rejected.jsonl` short enough to be read again, however its text is escaped. */
const MAX_REJECTED_CHARS = 100_000;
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
  if (OPTIONAL_COLUMNS.get(name) === STRING) return ok(text);
  const digits = INTEGER.exec(text)?.[1];
  return digits
    ? ok(Number(digits.replace(/\D/g, '')))
    : fail(`${name} ${quote(text)} is not a whole number from 0 up`);
}

export class RowParser {
  /** The columns that pass through, with the known ones in their standard types. */
  readonly extraColumns: Column[] = [];
  /** The same columns as the table has them. */
  private readonly extras: (Column & { place: number })[] = [];
  private readonly places: Record<'fen' | 'split' | 'game', number>;

  constructor(
    path: string,
    columns: Column[],
    private readonly chess960: boolean,
  ) {
    const placeOf = (wanted: string): number => columns.findIndex(({ name }) => name === wanted);
    this.places = { fen: placeOf('fen'), split: placeOf('split'), game: placeOf('source_game_id') };
    for (const [place, { name, type }] of columns.entries()) {
      const isBinaryId = name === 'source_game_id' && type.kind === 'binary';
      if (
        KNOWN_COLUMNS.includes(name) &&
        !isBinaryId &&
        !['string', 'int', 'float', 'decimal', 'null'].includes(type.kind)
      ) {
        throw new InputError(`${path}: column "${name}" is ${typeName(type)}. Cast it to text or whole numbers.`);
      }
      if (KEY_COLUMNS.includes(name)) continue;
      this.extraColumns.push({ name, type: OPTIONAL_COLUMNS.get(name) ?? type });
      this.extras.push({ name, type, place });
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
    for (const { name, type, place } of this.extras) {
      const cell = cells[place] ?? null;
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
