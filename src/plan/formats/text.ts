import { InputError } from '../../errors.js';
import { readLines, readTextBytes } from '../../io/text-file.js';
import { quote, shellWord } from '../../text.js';
import type { PlanTable } from '../table.js';
import { delimitedSource, findHeader } from './csv.js';
import { type Lines, NOT_A_POSITION, openFenList } from './fen-list.js';
import { jsonLinesSource } from './json-lines.js';
import { headerlessPuzzles } from './puzzles.js';
import { openRecordTable } from './records.js';

const HEAD_LINES = 100;
const BOARD = /(?:[1-8pnbrqk]{1,8}\/){7}[1-8pnbrqk]{1,8}/i;
const STARTS_WITH_BOARD = /^\s*(epd |fen |position fen |")?([1-9pnbrqk]+\/){4}/i;

/** Whether the first lines of a text are games, not positions. */
export function looksLikePgn(head: string): boolean {
  const firstBoard = head.search(BOARD);
  const beforePositions = firstBoard < 0 ? head : head.slice(0, firstBoard);
  return /(^|[\r\n])[^\w\r\n]*(\[\s*\w+\s+"|1\.+\s*(N[a-h][1-8]|[a-h][1-8]))/.test(beforePositions);
}

async function headOf(lines: Lines): Promise<string[]> {
  const head: string[] = [];
  for await (const batch of lines()) {
    head.push(...batch.slice(0, HEAD_LINES - head.length));
    if (head.length === HEAD_LINES) break;
  }
  return head;
}

async function openJsonLines(path: string, lines: Lines, first: string): Promise<PlanTable> {
  if (!/^\s*\{.*\S/.test(first)) {
    throw new InputError(`${path} is one JSON document. Write one object per line, as \`jq -c '.[]'\` does.`);
  }
  const table = await openRecordTable(path, jsonLinesSource(path, lines));
  if (table.columns.some(({ name }) => name === 'fen')) return table;
  throw new InputError(`${path} has no "fen" key. Write one JSON object per line, with the position under "fen".`);
}

/** Tells the format from the content, since files are often misnamed. */
export async function openTextTable(path: string, signal: AbortSignal): Promise<PlanTable> {
  async function* lines(): AsyncGenerator<string[]> {
    for await (const batch of readLines(path, readTextBytes(path))) {
      signal.throwIfAborted();
      yield batch;
    }
  }
  const head = await headOf(lines);
  const content = head.filter((line) => !NOT_A_POSITION.test(line.trim()) && line.trim() !== '[');
  const [first = ''] = content;
  if (looksLikePgn(head.join('\n'))) {
    throw new InputError(
      `${path} holds games (PGN), not positions. Sample a plan from it first:\n  gen-policy plan ${shellWord(path)} --output plan.parquet`,
    );
  }
  if (/^\s*[[{]/.test(first)) return openJsonLines(path, lines, first);
  const firstPosition = head.findIndex((line) => BOARD.test(line));
  const aboveData = firstPosition < 0 ? head : head.slice(0, firstPosition);
  if (!aboveData.length && STARTS_WITH_BOARD.test(first)) return openFenList(lines);
  const header = findHeader(aboveData) ?? headerlessPuzzles(first);
  if (header) return openRecordTable(path, delimitedSource(path, lines, header));
  if (!/[,;\t]/.test(first) || STARTS_WITH_BOARD.test(first)) return openFenList(lines);
  throw new InputError(
    `${path} has no column named "fen"; line ${head.indexOf(first) + 1} is ${quote(first)}. Give the table a header row that names it.`,
  );
}
