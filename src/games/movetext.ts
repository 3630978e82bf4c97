// A game's main line, from the text of its moves.

import { decodeText } from '../io/text/text-file.js';
import { MAX_GAME_BYTES } from './pgn.js';

const MAX_VARIATION_DEPTH = 200;

export type TextFault = 'too_large' | 'too_deep' | 'open_comment' | 'open_variation' | 'stray_brace' | 'null_move';

export interface MainLine {
  /** Moves with a space after each, without the marks in which copies of a game differ: `Nxe5+!` is `Ne5`, `0-0` is `OO`. */
  moves: string;
  plies: number;
  /** Seconds left after each move that has a `%clk`, if asked for. */
  clocks: number[];
  result: string | undefined;
  fault: TextFault | undefined;
  /** Where the fault is, or else the move at which the numbers jump. */
  faultAt: number;
  /** The number of the first move, by the first number that is written, if any is. */
  firstNumber: number | undefined;
  /** How many more plies the move numbers count than there are. */
  missingPlies: number;
  /** Where the text after this game begins. */
  end: number;
}

const RESULT = /(1-0|0-1|1\/2(?:-1\/2)?)(?![\w-])/y;
const DECIMAL_DRAW = /0[.,]5 ?[-:] ?0[.,]5(?!\w)/y;
/** Words that annotators put between moves. */
const REMARK = /^(N|TN|RR|D|ep|EP|inf)$/;
const EN_PASSANT = /e\. ?p\b\.?/y;
const CLOCK = /\[%clk\s+(\d+):(\d+):(\d+(?:\.\d+)?)/;
const MOVE_AND_BRACE = /\{(?<=(?:[a-h][1-8]|O-O)\S{0,6}\s*\{)/;
const FIGURINES = 'KQRBN';
/** What follows `1.` when White moves, as against `1... e5`, `1. ... e5` and `1.5`. */
const WHITE_MOVES = /\s*[A-Za-z\x80-\uffff{]/y;
/** Some writers repeat `1.` before Black's first move, which cannot reach these ranks. */
const WHITES_FIRST_MOVE = /\s*[A-Za-z\d-]{1,5}[34]\b/y;

const [KEEP, DROP, END] = [0, 1, 2];
const CLASSES = Uint8Array.from({ length: 0x10000 }, (_, code) => {
  if (code > 127) return KEEP;
  const char = String.fromCharCode(code);
  return /[x:=+#!?-]/.test(char) ? DROP : /[\w@]/.test(char) ? KEEP : END;
});
const written = Buffer.allocUnsafe(2 * MAX_GAME_BYTES + 2);

const isDigit = (code: number): boolean => code >= 48 && code <= 57;

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

/** Spells out what word processors and figurine notation put into moves. Line ends stay where they are. */
export function spellOut(movetext: string): string {
  if (!/[\x80-\xff]/.test(movetext)) return movetext;
  return (
    decodeText(Buffer.from(movetext, 'latin1'))
      .replace(/(?<![\d=])([\u2654-\u265f])\ufe0f?\ufe0e? ?/g, '$1')
      .replace(/[\u2654-\u265f]/g, (piece) => FIGURINES.charAt((piece.charCodeAt(0) - 0x2654) % 6))
      .replace(/(?<=[KQRBN])\p{Cf}+/gu, '')
      .replace(/[\u2010-\u2015\u2212]/g, '-')
      .replaceAll('½', '1/2')
      .replaceAll('×', 'x')
      .replaceAll('…', '...')
      // A piece in another alphabet or a chess font stays: without it, the move would pass for a pawn's.
      .replace(/([\p{L}\p{Co}¢-¦](?=\p{L}?[1-8]?[x:-]?[a-h][1-8]))|[^\r\n -~]/gu, (_, piece) => piece ?? ' ')
  );
}

function endOfComment(text: string, start: number): number {
  let end = text.indexOf('}', start);
  // Some writers escape a brace; others end a comment with a backslash. It was an escape if a `}` follows before any `{`.
  while (end > 0 && text.charCodeAt(end - 1) === 92 && /^[^{]*\}/.test(text.slice(end + 1, end + 1000))) {
    end = text.indexOf('}', end + 1);
  }
  return end;
}

function endOfLine(text: string, start: number): number {
  let end = start;
  while (end < text.length && text[end] !== '\n' && text[end] !== '\r') end++;
  return end;
}

/** Seconds on the first clock in the text. */
export function firstClock(text: string): number | undefined {
  const clock = CLOCK.exec(text);
  return clock ? 3600 * Number(clock[1]) + 60 * Number(clock[2]) + Number(clock[3]) : undefined;
}

/** Whether the `1.` that ends at `at` begins another game. */
function startsOver(text: string, at: number, { plies, firstNumber = 1 }: MainLine, firstPly: number): boolean {
  // A game in which Black moved first may give White's reply the number 1 too.
  if (plies === 1) return firstPly !== 1 && matchesAt(WHITES_FIRST_MOVE, text, at);
  // If the numbers go on as before, it is a slip for 11 or 21.
  const next = Number(/\d+(?=\.)/.exec(text.slice(at, at + 200).replace(/\{[^}]*\}?/g, ''))?.[0]);
  const step = next - firstNumber - (plies >> 1);
  return matchesAt(WHITE_MOVES, text, at) && !(next > 2 && (step === 0 || step === 1));
}

function setFault(line: MainLine, fault: TextFault, at: number): void {
  if (line.fault) return;
  line.fault = fault;
  line.faultAt = at;
}

/**
 * Reads one game's main line from spelled-out movetext, in a single pass, since every game of a dump goes through it.
 * The game ends at its result, or where the move numbers start over. With `stopPly`, `end` is where that move stands.
 */
export function readMainLine(text: string, start: number, wantsClocks: boolean, stopPly = -1): MainLine {
  const line: MainLine = {
    moves: '',
    plies: 0,
    clocks: [],
    result: undefined,
    fault: undefined,
    faultAt: start,
    firstNumber: undefined,
    missingPlies: 0,
    end: text.length,
  };
  const limit = Math.min(text.length, start + MAX_GAME_BYTES);
  let length = 0;
  let depth = 0;
  let [variationAt, commentAt, commentEnd, commentPlies] = [0, 0, 0, -1];
  /** The plies that the first and the latest move number stand for, less the plies before them. */
  let [firstPly, latestPly] = [0, 0];
  let numbersPlies = false;
  let at = start;
  while (at < limit && line.end === text.length) {
    const code = text.charCodeAt(at);
    if (code === 32 || code === 46) at++;
    else if (code === 123) {
      const end = endOfComment(text, at);
      if (end < 0) setFault(line, 'open_comment', at);
      const clock = wantsClocks && !depth && line.plies ? firstClock(text.slice(at, end)) : undefined;
      if (clock !== undefined) line.clocks[line.plies - 1] = clock;
      commentAt = at;
      commentPlies = line.plies;
      at = commentEnd = end < 0 ? text.length : end + 1;
    } else if (code === 59 || (code === 37 && /^[\r\n]?$/.test(text.charAt(at - 1)))) at = endOfLine(text, at);
    else if (code === 40 || code === 41) {
      if (!depth) variationAt = at;
      depth = Math.max(0, depth + (code === 40 ? 1 : -1));
      if (depth > MAX_VARIATION_DEPTH) return { ...line, fault: 'too_deep', faultAt: variationAt };
      at++;
    } else if (depth) at++;
    else if (code === 42) {
      line.result = '*';
      line.end = ++at;
    } else if (code === 48 && matchesAt(DECIMAL_DRAW, text, at)) {
      line.result = '1/2-1/2';
      at = line.end = DECIMAL_DRAW.lastIndex;
    } else if (code === 36) for (at++; isDigit(text.charCodeAt(at)); ) at++;
    else if (isDigit(code) && !(code === 48 && text.startsWith('0-0', at))) {
      const from = at;
      let number = 0;
      for (let next = code; isDigit(next); next = text.charCodeAt(++at)) number = 10 * number + next - 48;
      if (text.charCodeAt(at) !== 46) {
        if (number > 1 || !matchesAt(RESULT, text, from)) continue;
        at = line.end = RESULT.lastIndex;
        line.result = text.charCodeAt(from + 1) === 47 ? '1/2-1/2' : text.slice(from, at);
      } else if (number === 1 && line.plies && startsOver(text, at + 1, line, firstPly)) {
        line.end = from;
      } else if (!isDigit(text.charCodeAt(at + 1))) {
        latestPly = 2 * number - (text.charCodeAt(at + 1) === 46 ? 1 : 2) - line.plies;
        if (line.firstNumber === undefined || !line.plies)
          [line.firstNumber, firstPly] = [number - (line.plies >> 1), latestPly];
        numbersPlies ||= line.plies === 2 && number === line.firstNumber + 2 && line.missingPlies === 1;
      }
    } else if (code === 101 && text.charCodeAt(at + 1) === 46 && matchesAt(EN_PASSANT, text, at))
      at = EN_PASSANT.lastIndex;
    else if (CLASSES[code] === END) {
      // Moves before a brace that closes nothing may be the text of a comment. A comment within a comment is harmless.
      if (code === 125 && !line.fault) {
        if (commentPlies < line.plies || text.lastIndexOf('{', at) === commentAt) setFault(line, 'stray_brace', at);
        commentEnd = commentAt;
      }
      at++;
    } else {
      const [from, moveAt] = [length, at];
      if (code === 45 && /^--(?![+-])/.test(text.slice(at, at + 3))) setFault(line, 'null_move', at);
      for (let next = code; at < limit && CLASSES[next] !== END; next = text.charCodeAt(++at)) {
        if (next === 101 && text.charCodeAt(at + 1) === 46) break;
        if (CLASSES[next] === KEEP) written[length++] = next === 48 || next === 111 ? 79 : next > 127 ? 95 : next;
      }
      if (at === moveAt) at++;
      if (length > from && !isDigit(written[length - 1] as number)) {
        const word = written.toString('latin1', from, length);
        if (REMARK.test(word)) length = from;
        else if (/[36]ep$/i.test(word)) length -= 2;
      }
      if (length === from) continue;
      written[length++] = 32;
      if (line.missingPlies <= 0 && !line.fault) line.faultAt = moveAt;
      line.missingPlies = latestPly - firstPly;
      if (line.plies++ === stopPly) line.end = moveAt;
    }
  }
  if (line.end === text.length && !line.result) {
    if (limit < text.length) [line.fault, line.faultAt] = ['too_large', start];
    else if (depth) setFault(line, 'open_variation', variationAt);
  }
  // Only the last comment is checked for a lost `}`. For an earlier one, the jump in the move numbers shows it.
  if (MOVE_AND_BRACE.test(text.slice(commentAt + 1, commentEnd))) setFault(line, 'open_comment', commentAt);
  if (numbersPlies) line.missingPlies = 0;
  line.moves = written.toString('latin1', 0, length);
  return line;
}
