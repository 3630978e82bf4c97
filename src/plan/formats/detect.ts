// Tells what a text file holds from the structure of its first lines, since files are often misnamed.

import { peek, splitLines } from '../../io/text/text-file.js';
import { quote } from '../../text.js';
import { bareName, MOVE_COLUMNS } from '../table.js';
import { DELIMITERS, findHeader, type Header, splitRecord } from './csv.js';
import { NOT_A_POSITION } from './fen-list.js';
import { keysOf, withArchiveAsLines } from './json-lines.js';
import { headerlessPuzzles } from './puzzles.js';

export type TableFormat = { holds: 'positions' | 'games' } & (
  | { kind: 'json-lines' }
  | { kind: 'delimited'; header: Header }
);

export type TextFormat =
  | TableFormat
  | { kind: 'pgn' | 'fen-list' | 'plain' }
  /** `reason` goes on from the file's name. */
  | { kind: 'unknown'; reason: string; isTable: boolean };

const HEAD_LINES = 100;
/** Room for one line of the greatest length. */
const HEAD_BYTES = (1 << 20) + 1024;
const BOARD = /(?:[1-8pnbrqk]{1,8}\/){7}[1-8pnbrqk]{1,8}/i;
const STARTS_WITH_BOARD = /^\s*(epd |fen |position fen |")?([1-9pnbrqk]+\/){4}/i;
const PGN_LINE = /(^|[\r\n])[^\w\r\n]*(\[\s*[\w-]+:?\s+"|1\.+\s*(N[a-h][1-8]|[a-h][1-8]))/;
const ONLY_TAGS = /^[^\w"]*\[\s*[\w-]+:?\s*"[^\t]*"\s*\]\s*$/;
/** CSV doubles or escapes the quotes of a tag in a cell. */
const TAG_IN_CELL = /"\s*\[\w+ (""[^\]]|\\")/;
const TWO_MOVES = /[a-h][1-8]\W+(\d+\.+ ?)?[KQRBN]?[a-h1-8x]{0,3}[a-h][1-8]/;
const NO_COLUMN = '"fen" for positions, or "pgn" or "moves" for games';

/** Whether the first lines of a text are games, not positions. */
export function looksLikePgn(head: string): boolean {
  const firstBoard = head.search(BOARD);
  return PGN_LINE.test(firstBoard < 0 ? head : head.slice(0, firstBoard));
}

const namesMoves = (names: string[]): boolean => names.some((name) => MOVE_COLUMNS.includes(bareName(name)));
const namesFen = (names: string[]): boolean => names.some((name) => bareName(name) === 'fen');

function jsonFormat(content: string[]): TextFormat {
  const [first = ''] = content;
  const keys = content.flatMap(keysOf);
  if (!namesFen(keys) && namesMoves(keys)) return { kind: 'json-lines', holds: 'games' };
  if (/^\s*\{.*\S/.test(first)) return { kind: 'json-lines', holds: 'positions' };
  const reason = "is one JSON document. Write one object per line, as `jq -c '.[]'` does";
  return { kind: 'unknown', reason, isTable: /"\s*:/.test(content.slice(0, 3).join()) };
}

/** The first line above the data that names a column of positions or of games. What stands above it is a title. */
function delimitedFormat(head: string[]): TableFormat | undefined {
  const firstData = head.findIndex((line) => BOARD.test(line) || PGN_LINE.test(line));
  const above = firstData < 0 ? head : head.slice(0, firstData);
  const [ofPositions, ofGames] = [findHeader(above, namesFen), findHeader(above, namesMoves)];
  // Below a header of games, "fen" may be a player's name.
  const isGames =
    ofGames && (!ofPositions || above.slice(ofGames.line, ofPositions.line).some((line) => TWO_MOVES.test(line)));
  const header = isGames ? ofGames : ofPositions;
  if (!header) return undefined;
  const next = head.slice(header.line).find((line) => !NOT_A_POSITION.test(line.trim())) ?? '';
  // A title such as "Moves" can stand above PGN or FENs too.
  if (ONLY_TAGS.test(next)) return undefined;
  if (isGames && header.names.length === 1 && head[header.line - 1]?.startsWith('#')) return undefined;
  const isTitle = header.names.length === 1 || !next.includes(header.delimiter);
  if (isGames && isTitle && (STARTS_WITH_BOARD.test(next) || /^\s*1\./.test(next))) return undefined;
  if (head.some((line) => /"\[\w+ \\"/.test(line)) && !head.some((line) => /\[\w+ ""/.test(line))) header.escape = '\\';
  return { kind: 'delimited', header, holds: isGames ? 'games' : 'positions' };
}

/** Whether the lines are a table's, although no column has a name that we know. */
function isUnnamedTable(content: string[]): boolean {
  const firstTag = content.findIndex((line) => ONLY_TAGS.test(line) && !TAG_IN_CELL.test(line));
  if (content.slice(0, firstTag < 0 ? undefined : firstTag).some((line) => TAG_IN_CELL.test(line))) return true;
  if (firstTag >= 0 || content.length < 2 || PGN_LINE.test(content[0] ?? '')) return false;
  return DELIMITERS.some((delimiter) => {
    const cellCounts = new Set(content.slice(0, 10).map((line) => splitRecord(line, delimiter)?.length));
    return cellCounts.size === 1 && !cellCounts.has(1);
  });
}

function detectFormat(head: string[]): TextFormat {
  // A perft suite's `id` line is no content, but a TSV's header may begin so.
  const content = head.filter(
    (line) => line.startsWith('id\t') || !(NOT_A_POSITION.test(line.trim()) || /^\s*(\[|```\w*)\s*$/.test(line)),
  );
  const [first = '', second = ''] = content;
  if (/^\s*(\[\s*)?\{\s*"[^"]*"\s*:/.test(first)) return jsonFormat(content);
  const table = delimitedFormat(head);
  if (table) return table;
  const puzzles = headerlessPuzzles(first);
  if (puzzles) return { kind: 'delimited', header: puzzles, holds: 'positions' };
  if (STARTS_WITH_BOARD.test(first))
    return { kind: first.startsWith('fen ') && /^(move|score|ply|result) /.test(second) ? 'plain' : 'fen-list' };
  const isTable = isUnnamedTable(content);
  if (!isTable && looksLikePgn(head.join('\n'))) return { kind: 'pgn' };
  if (!isTable && /^\s*[[{]/.test(first)) return jsonFormat(content);
  if (!isTable && !/[,;\t]/.test(first)) return { kind: 'fen-list' };
  const reason = `has no column named ${NO_COLUMN}; line ${head.indexOf(first) + 1} is ${quote(first)}. Give its column one of those names, in a header row`;
  return { kind: 'unknown', reason, isTable };
}

/** The format of a stream, its first lines, and the whole stream. */
export async function peekFormat(
  path: string,
  stream: AsyncIterable<Buffer>,
): Promise<{ format: TextFormat; head: string[]; chunks: AsyncIterable<Buffer> }> {
  let [bytes, chunks] = await peek(await withArchiveAsLines(path, stream), 1 << 16);
  let head = splitLines(bytes.subarray(0, 1 << 16));
  if (head.length <= HEAD_LINES) {
    [bytes, chunks] = await peek(chunks, HEAD_BYTES);
    head = splitLines(bytes.subarray(0, HEAD_BYTES));
  }
  head = head.slice(0, HEAD_LINES).map(withoutNuls);
  return { format: detectFormat(head), head, chunks };
}

/** C programs leave the NUL that ends a string on either side of the line end. */
export const withoutNuls = (line: string): string =>
  line.includes('\0') ? line.replace(/^\0+|(?<!\0)\0+$/g, '') : line;
