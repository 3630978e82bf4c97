// A position on each line: FEN, or EPD, and whatever notes and scores their authors put after them.

import { FEN_IN_TEXT } from '../../chess/position.js';
import { STRING } from '../../io/table/columns.js';
import { plural, quote } from '../../text.js';
import { type PlanReading, type PlanTable, type RawRow, skipItems } from '../table.js';
import type { Lines } from './records.js';

/** Comments, and the lines of a perft suite that hold no position. */
export const NOT_A_POSITION = /^(#|\/\/|%|(id|perft)\s|[\s,;"]*$)/;

const POSITION = /^((?:[^\s;]+\s+){3}[^\s;,]+)((?:\s+\d+(?![^\s;,])){0,2})(.*)$/s;
/** EPD operations, or a game's result in one of the notations of tuning sets. */
const OPERATIONS = /^ *(;\s*[A-Za-z]\w*\s|[A-Za-z]\w*(\s+\S|\s*;)|[[|#])/;
/** Words in further cells may be a split or a game's id, which must not be dropped as a note. */
const CELLS =
  /^ *[,\t](?![\s,]*[a-z]\w* [^,\t]*;).*[a-z]|[;,\t] *(train(ing)?|val(id(ation)?)?|test(ing)?) *([;,\t]|$)/is;
const KEPT_OPERATIONS = ['bm', 'am', 'dm', 'move_points', 'id'];
const MOVE_POINTS = /^\S*([a-h][1-8]|[O0]-[O0])\S*=\d+$/;
/** After 75 moves each without a capture or a pawn move, the game is over. */
const MAX_CLOCK = 150;
/** From this many lines with one number after the FEN, a twentieth that can be no clock shows that none is. */
const ENOUGH_NUMBERS = 20;

interface PositionLine {
  fields: string;
  /** The whole numbers that follow the four fields, if they can be its clocks. */
  clocks: string;
  /** A number follows the four fields, but can be no clock. */
  hasScore?: boolean;
  rest: string;
  fault?: string;
}

function canBeClocks(fields: string, clocks: string): boolean {
  const [halfmoves = 0, fullmoves] = clocks.trim().split(/\s+/).map(Number);
  if (fullmoves !== undefined) return halfmoves <= Math.max(MAX_CLOCK, 2 * fullmoves);
  // An en passant square means that a pawn has just moved.
  return halfmoves <= (fields.endsWith('-') ? MAX_CLOCK : 0);
}

function splitLine(line: string): PositionLine {
  const text = line.replace(/^(?:epd|fen|position fen)\s+/, '').replace(/^"([^"]*)"[\s,;]*$/, '$1');
  const [, fields, clocks = '', tail = ''] = POSITION.exec(text) ?? [];
  if (fields === undefined) return { fields: text, clocks: '', rest: '' };
  const rest = /^[\s,;]*$/.test(tail) ? '' : tail;
  const refuse = (fault: string): PositionLine => ({ fields: text, clocks: '', rest: '', fault });
  if (/^\s*moves\s/.test(rest)) return refuse('moves follow the FEN; give the position after them');
  const isNote = OPERATIONS.test(rest) || !(CELLS.test(rest) || FEN_IN_TEXT.test(rest));
  if (rest && !isNote)
    return refuse('other text follows the FEN; a table needs a header row that names its "fen" column');
  if (canBeClocks(fields, clocks)) return { fields, clocks, rest, hasScore: !clocks && /^\s+[+-]?\d/.test(rest) };
  return { fields, clocks: '', rest: clocks + rest, hasScore: true };
}

/** The Strategic Test Suite lists moves in `c9` or `c7` with their points in `c8`, or both in `c0`, as `c3=10, O-O=9`. */
function takePoints(operations: Map<string, string>): void {
  const wordsOf = (name: string): string[] => operations.get(name)?.match(/[^\s,]+/g) ?? [];
  const [moves, points] = [wordsOf(operations.has('c9') ? 'c9' : 'c7'), wordsOf('c8')];
  const listed = moves.length === points.length ? moves.map((move, at) => `${move}=${points[at]}`) : [];
  const pairs = [listed, wordsOf('c0')].find((some) => some.length && some.every((pair) => MOVE_POINTS.test(pair)));
  if (!pairs) return;
  for (const name of ['c0', 'c7', 'c8', 'c9']) operations.delete(name);
  operations.set('move_points', pairs.join(' '));
}

/** EPD's operations by name, and under no name whatever else there is. */
function operationsOf(rest: string): Map<string, string> {
  const operations = new Map<string, string>();
  for (const [operation] of rest.matchAll(/(?:"[^"]*"|[^;"])+/g)) {
    const [, name = '', value = operation.trim()] = /^\s*([A-Za-z]\w*)\s+(.*\S)/s.exec(operation) ?? [];
    if (value && !operations.has(name)) operations.set(name, value.replace(/^"([^"]*)"$/, '$1'));
  }
  if (operations.has('c0') || operations.has('c8')) takePoints(operations);
  return operations;
}

/** Counts lines of one kind, and keeps the first for a message. */
class LineCount {
  count = 0;
  private first = '';

  add(line: number, text: string): void {
    if (!this.count++) this.first = `line ${line}: ${quote(text.trim(), 40)}`;
  }

  toString(): string {
    return `${plural(this.count, 'line')} (${this.first})`;
  }
}

async function* positionLines(lines: Lines): AsyncGenerator<{ text: string; line: number }[]> {
  let line = 0;
  for await (const batch of lines())
    yield batch.map((text) => ({ text: text.trim(), line: ++line })).filter(({ text }) => !NOT_A_POSITION.test(text));
}

export async function openFenList(path: string, lines: Lines, { isSource }: PlanReading): Promise<PlanTable> {
  const kept = new Set<string>();
  const [notes, scores] = [new LineCount(), new LineCount()];
  let [rows, loneNumbers] = [0, 0];
  for await (const batch of positionLines(lines)) {
    rows += batch.length;
    for (const { text, line } of batch) {
      const { clocks, rest, hasScore } = splitLine(text);
      if (hasScore) scores.add(line, rest);
      if (hasScore || /^\s+\d+$/.test(clocks)) loneNumbers++;
      if (!rest) continue;
      const names = [...operationsOf(rest).keys()].filter((name) => name !== 'hmvc' && name !== 'fmvn');
      const wanted = isSource ? names.filter((name) => KEPT_OPERATIONS.includes(name)) : [];
      for (const name of wanted) kept.add(name);
      if (wanted.length < names.length && !hasScore) notes.add(line, rest);
    }
  }
  const areScores = loneNumbers >= ENOUGH_NUMBERS && 20 * scores.count >= loneNumbers;
  const extra = KEPT_OPERATIONS.filter((name) => kept.has(name));
  function rowOf({ text, line }: { text: string; line: number }): RawRow {
    const { fields, clocks, rest, fault } = splitLine(text);
    const operations = rest ? operationsOf(rest) : undefined;
    const given = areScores && /^\s+\d+$/.test(clocks) ? '' : clocks;
    const fromOperations = operations ? ` ${operations.get('hmvc') ?? 0} ${operations.get('fmvn') ?? 1}` : '';
    return {
      cells: [fields + (given || fromOperations), ...extra.map((name) => operations?.get(name) ?? null)],
      line,
      fault,
      text,
    };
  }
  const besides = isSource ? ', other than bm, am, dm, points and id,' : '';
  const outcome = areScores ? 'All such numbers are taken for scores, and left out' : 'It is left out';
  return {
    columns: ['fen', ...extra].map((name) => ({ name, type: STRING })),
    rows,
    notes: notes.count ? [`${path}: text after the FEN${besides} is left out on ${notes}.`] : [],
    warnings: scores.count ? [`${path}: the number after the FEN can be no clock on ${scores}. ${outcome}.`] : [],
    async *read(firstRow) {
      for await (const batch of skipItems(positionLines(lines), firstRow)) yield batch.map(rowOf);
    },
  };
}
