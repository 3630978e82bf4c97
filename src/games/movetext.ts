import { decodeText } from '../io/encoding.js';
import { MAX_GAME_BYTES } from './pgn.js';

const MAX_VARIATION_DEPTH = 200;

export interface MainLine {
  /** Moves with a space after each, without the marks in which copies of a game differ: `Nxe5+!` is `Ne5`, `0-0` is `OO`. */
  moves: string;
  plies: number;
  /** Seconds left after each move that has a `%clk`, if asked for. */
  clocks: number[];
  result?: string;
  fault?: 'too_deep' | 'illegal_move';
  /** Where the text after this game begins. */
  end: number;
}

const RESULT = /(1-0|0-1|1\/2(?:-1\/2)?)(?![\w-])/y;
/** Words that annotators put between moves. */
const REMARK = /^(N|TN|RR|D|ep|inf)$/;
const CLOCK = /\[%clk\s+(\d+):(\d+):(\d+(?:\.\d+)?)/;
const FIGURINES = 'KQRBN';

const [KEEP, DROP, END] = [0, 1, 2];
const CLASSES = Uint8Array.from({ length: 256 }, (_, code) => {
  const char = String.fromCharCode(code);
  return /[x:=+#!?-]/.test(char) ? DROP : /[\w@]/.test(char) ? KEEP : END;
});
const written = Buffer.allocUnsafe(2 * MAX_GAME_BYTES);

const isDigit = (code: number): boolean => code >= 48 && code <= 57;

/** Spells out what word processors and figurine notation put into moves. */
export function toAscii(movetext: string): string {
  if (!/[\x80-\xff]/.test(movetext)) return movetext;
  return decodeText(Buffer.from(movetext, 'latin1'))
    .replace(/[\u2654-\u265f]/g, (piece) => FIGURINES.charAt((piece.charCodeAt(0) - 0x2654) % 6))
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replaceAll('½', '1/2')
    .replaceAll('×', 'x')
    .replace(/[^\s -~]|[\u00a0\u2000-\uffff]/g, ' ');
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

/** Reads one game's main line from ASCII movetext, in a single pass, since every game of a dump goes through it. */
export function readMainLine(text: string, start: number, wantsClocks: boolean): MainLine {
  const line: MainLine = { moves: '', plies: 0, clocks: [], end: text.length };
  let length = 0;
  let depth = 0;
  for (let at = start; at < text.length && line.result === undefined; ) {
    const code = text.charCodeAt(at);
    if (code === 32 || code === 46) at++;
    else if (code === 123) {
      const end = endOfComment(text, at);
      if (end < 0) return { ...line, fault: 'illegal_move' };
      const clock = wantsClocks && !depth && line.plies ? CLOCK.exec(text.slice(at, end)) : null;
      if (clock) line.clocks[line.plies - 1] = 3600 * Number(clock[1]) + 60 * Number(clock[2]) + Number(clock[3]);
      at = end + 1;
    } else if (code === 59 || (code === 37 && /^[\r\n]?$/.test(text.charAt(at - 1)))) at = endOfLine(text, at);
    else if (code === 40 || code === 41) {
      depth = Math.max(0, depth + (code === 40 ? 1 : -1));
      if (depth > MAX_VARIATION_DEPTH) return { ...line, fault: 'too_deep' };
      at++;
    } else if (depth) at++;
    else if (code === 42) {
      line.result = '*';
      line.end = at + 1;
    } else if (code === 36 || (isDigit(code) && !text.startsWith('0-0', at))) {
      RESULT.lastIndex = at;
      const mayBeResult = code <= 49 && text.charCodeAt(at + 1) !== 46;
      if (mayBeResult && RESULT.test(text)) {
        line.end = RESULT.lastIndex;
        line.result = text.charCodeAt(at + 1) === 47 ? '1/2-1/2' : text.slice(at, line.end);
      }
      for (at++; isDigit(text.charCodeAt(at)); ) at++;
    } else if (code === 101 && text.startsWith('e.p.', at)) at += 4;
    else if (CLASSES[code] === END) at++;
    else {
      const from = length;
      if (code === 45 && /^--(?![+-])/.test(text.slice(at, at + 3))) line.fault = 'illegal_move';
      for (let next = code; at < text.length && CLASSES[next] !== END; next = text.charCodeAt(++at)) {
        if (next === 101 && text.charCodeAt(at + 1) === 46) break;
        if (CLASSES[next] === KEEP) written[length++] = next === 48 || next === 111 ? 79 : next;
      }
      if (length === from && code === 101) at++;
      const last = written[length - 1] as number;
      if (length === from || (!isDigit(last) && REMARK.test(written.toString('latin1', from, length)))) length = from;
      else {
        written[length++] = 32;
        line.plies++;
      }
    }
  }
  if (depth) line.fault = 'illegal_move';
  line.moves = written.toString('latin1', 0, length);
  return line;
}
