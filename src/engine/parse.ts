// Reads what an engine prints.
import { codeOfUci, UCI_MOVE, uciOfCode } from '../chess/moves.js';
import type { Bound, Score, Wdl } from '../chess/score.js';
import { quote } from '../text.js';

/** The engine misbehaved. The position may succeed on a fresh process. */
export class EngineFault extends Error {}

/** One line of play that a search reported, with its score for the side to move. */
export interface Line {
  /** Its first move. */
  uci: string;
  score: Score;
  bound: Bound | null;
  nodes: number;
  depth: number;
  seldepth: number;
  pv: string[];
  wdl: Wdl | null;
}

export interface DeclaredOption {
  name: string;
  type: string;
  default: string;
  min: number;
  max: number;
  choices: string[];
}

export interface Greeting {
  name: string;
  /** By lower-case name, as UCI ignores case. */
  options: Map<string, DeclaredOption>;
}

/** UCI allows any white space between words. */
const withPlainSpaces = (text: string): string => text.replace(/[^\S\n]+/g, ' ').replace(/^ | $/gm, '');

export function parseGreeting(printed: string): Greeting {
  const output = withPlainSpaces(printed);
  const options = new Map<string, DeclaredOption>();
  for (const [, name = '', type = '', rest = ''] of output.matchAll(/^option name (.+?) type (\w+)(.*)$/gm)) {
    options.set(name.toLowerCase(), {
      name,
      type,
      default: / default (.*?)(?: min | var |$)/.exec(rest)?.[1]?.trim() ?? '',
      min: Number(/ min (\S+)/.exec(rest)?.[1] ?? -Infinity),
      max: Number(/ max (\S+)/.exec(rest)?.[1] ?? Infinity),
      choices: rest.trim().split(' var ').slice(1),
    });
  }
  return { name: /^id name (.+)$/m.exec(output)?.[1]?.trim() ?? 'unnamed engine', options };
}

const garbage = (line: string): EngineFault => new EngineFault(`it printed ${quote(line)}, which makes no sense`);

interface Info {
  /** Its `multipv`. */
  rank: number;
  line: Line;
}

/** Stockfish's usual line, with numbers too short to be out of range. One match costs half as much as its tokens do. */
const USUAL_INFO =
  /^info depth ([1-9]\d{0,2}) seldepth (\d{1,3}) multipv ([1-9]\d?) score cp (-?\d{1,5}) wdl (\d{1,3}|1000) (\d{1,3}|1000) (\d{1,3}|1000) nodes (\d{1,15}) (?:(?:nps|hashfull|tbhits|time) \d+ )*pv ([a-h][1-8][a-h][1-8][qrbn]?)((?: \w+)*)$/;

function parseUsualInfo(text: string): Info | undefined {
  const match = USUAL_INFO.exec(text);
  if (!match) return undefined;
  // Moves are compared and looked up often, which is quickest with the one string of each.
  const uci = uciOfCode(codeOfUci(match[9] as string));
  const line: Line = {
    uci,
    score: { cp: Number(match[4]) + 0 },
    nodes: Number(match[8]),
    depth: Number(match[1]),
    seldepth: Number(match[2]),
    bound: null,
    pv: match[10] ? `${uci}${match[10]}`.split(' ') : [uci],
    wdl: { win: Number(match[5]), draw: Number(match[6]), loss: Number(match[7]) },
  };
  return { rank: Number(match[3]), line };
}

/** Undefined for an `info` line without a scored move. Read by token, since their order varies by version. */
function parseInfo(text: string): Info | undefined {
  const tokens = text.split(/\s+/);
  if (tokens[0] !== 'info') throw garbage(text);
  if (tokens[1] === 'string' || (!tokens.includes('score') && !tokens.includes('pv'))) return undefined;
  const integer = (at: number, min: number, max: number): number => {
    const value = Number(tokens[at]);
    if (!Number.isInteger(value) || value < min || value > max) throw garbage(text);
    return value + 0;
  };
  let rank = 1;
  let score: Score | undefined;
  const line: Line = { uci: '', score: { cp: 0 }, nodes: 0, depth: 0, seldepth: 0, bound: null, pv: [], wdl: null };
  for (let at = 1; at < tokens.length && !line.pv.length; at++) {
    const token = tokens[at];
    if (token === 'depth') line.depth = integer(++at, 0, 32767);
    else if (token === 'seldepth') line.seldepth = integer(++at, 0, 32767);
    else if (token === 'multipv') rank = integer(++at, 1, 500);
    else if (token === 'cp') score = { cp: integer(++at, -1e6, 1e6) };
    else if (token === 'mate') score = { mate: integer(++at, -32767, 32767) };
    else if (token === 'nodes') line.nodes = integer(++at, 0, Number.MAX_SAFE_INTEGER);
    else if (token === 'lowerbound') line.bound = 'lower';
    else if (token === 'upperbound') line.bound = 'upper';
    else if (token === 'pv') line.pv = tokens.slice(at + 1).map((move) => move.toLowerCase());
    else if (token === 'wdl') {
      line.wdl = { win: integer(++at, 0, 1000), draw: integer(++at, 0, 1000), loss: integer(++at, 0, 1000) };
    }
  }
  line.uci = line.pv[0] ?? '';
  if (!score || ('mate' in score && score.mate === 0) || !line.depth || !UCI_MOVE.test(line.uci)) throw garbage(text);
  line.score = score;
  return { rank, line };
}

function* linesBackwards(output: string): Generator<string> {
  for (let end = output.length; end > 0; ) {
    const start = output.lastIndexOf('\n', end - 1);
    const line = output.slice(start + 1, end).trim();
    if (line) yield line;
    end = start;
  }
}

/** Some engines write the piece of a promotion in upper case. */
const moveOf = (bestMoveLine: string): string => bestMoveLine.split(/\s+/)[1]?.toLowerCase() ?? '';

export interface BestMove {
  move: string;
  /** Of its best line, if it printed one. */
  score: Score | undefined;
}

/**
 * The move that a search ended with. A weakened engine may choose one that none of its lines starts with.
 * Only the move must make sense, since engines other than Stockfish print all sorts of things.
 */
export function parseBestMove(output: string): BestMove {
  const texts = linesBackwards(output);
  const move = moveOf(String(texts.next().value));
  if (!UCI_MOVE.test(move)) throw new EngineFault(`it played ${quote(move)}, which is not a move`);
  for (const printed of texts) {
    const text = withPlainSpaces(printed);
    const [, unit, number] = /^info (?!string).*?\bscore (cp|mate) (-?\d{1,9})\b/.exec(text) ?? [];
    if (!unit || Number(/ multipv (\d+)/.exec(text)?.[1]) > 1) continue;
    if (unit === 'cp') return { move, score: { cp: Number(number) } };
    if (Number(number)) return { move, score: { mate: Number(number) } };
  }
  return { move, score: undefined };
}

/**
 * The last set of lines of a search, best first. Earlier sets are not read: merging them by rank would
 * list a move twice whenever the ranking changed.
 */
export function parseSearch(output: string): Line[] {
  const texts = linesBackwards(output);
  const bestMove = moveOf(String(texts.next().value));
  const lines: Line[] = [];
  let lastRank: number | undefined;
  for (const text of texts) {
    const info = parseUsualInfo(text) ?? parseInfo(text);
    if (!info) continue;
    if (lastRank !== undefined && info.rank !== lastRank - 1) break;
    lines.push(info.line);
    lastRank = info.rank;
    if (lastRank === 1) break;
  }
  if (lastRank !== 1) throw new EngineFault('it ended a search without a whole set of lines');
  lines.reverse();
  const best = lines.find((line) => line.uci === bestMove);
  if (!best) throw new EngineFault(`its best move ${quote(bestMove)} is none of its lines`);
  const byMove = new Map([[bestMove, best]]);
  for (const line of lines) if (!byMove.has(line.uci)) byMove.set(line.uci, line);
  return [...byMove.values()];
}

/** The results of `eval` commands, in centipawns from White's side. */
export function parseEvaluations(output: string): number[] {
  const matches = output.matchAll(/^(?:Final|Total) evaluation:? +([+-]?\d+\.\d+) \(white side\)/gm);
  return Array.from(matches, (match) => Math.round(100 * Number(match[1])));
}
