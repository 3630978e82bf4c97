// Opens a text file of any format as a plan.

import { FormatError, InputError } from '../../errors.js';
import type { Cell } from '../../io/table/columns.js';
import { readLines, readTextBytes } from '../../io/text/text-file.js';
import { isZip, listZip, type ZipMember } from '../../io/text/zip.js';
import { plural, shellWord } from '../../text.js';
import type { PlanReading, PlanTable } from '../table.js';
import { delimitedSource } from './csv.js';
import { peekFormat, type TableFormat, type TextFormat, withoutNuls } from './detect.js';
import { openFenList } from './fen-list.js';
import { jsonLinesSource } from './json-lines.js';
import { plainSource } from './plain.js';
import { JSON_TYPING, type Lines, openRecordTable, type RecordSource, textTyping } from './records.js';

export function recordSourceOf(path: string, format: TableFormat, lines: Lines): RecordSource<Cell> {
  return format.kind === 'delimited' ? delimitedSource(path, lines, format.header) : jsonLinesSource(path, lines);
}

const samplingAdvice = (path: string): string =>
  `Sample a plan from it first:\n  gen-policy plan ${shellWord(path)} --output plan.parquet`;

async function onlyMember(path: string): Promise<ZipMember | undefined> {
  const members = await listZip(path);
  if (members.length === 1) return members[0];
  throw new InputError(
    `${path} is a zip archive of ${plural(members.length, 'file')}, but a plan is one. ${samplingAdvice(path)}`,
  );
}

/** What a text file holds, and its lines, which can be read any number of times. */
export async function openText(
  path: string,
  reading: Pick<PlanReading, 'member'>,
  signal: AbortSignal,
): Promise<{ format: TextFormat; lines: Lines }> {
  const member = reading.member ?? ((await isZip(path)) ? await onlyMember(path) : undefined);
  async function* lines(): AsyncGenerator<string[]> {
    for await (const batch of readLines(path, readTextBytes(path, { member }))) {
      signal.throwIfAborted();
      yield batch.map(withoutNuls);
    }
  }
  const stream = readTextBytes(path, { member });
  const { format } = await peekFormat(path, stream).finally(() => stream.return(undefined));
  return { format, lines };
}

export async function openTextTable(path: string, reading: PlanReading, signal: AbortSignal): Promise<PlanTable> {
  const { format, lines } = await openText(path, reading, signal);
  if (format.kind === 'unknown') throw new FormatError(path, format.reason);
  if (format.kind === 'pgn' || ('holds' in format && format.holds === 'games'))
    throw new InputError(
      `${path} holds games${format.kind === 'pgn' ? ' (PGN)' : ''}, not positions. ${samplingAdvice(path)}`,
    );
  if (format.kind === 'delimited')
    return openRecordTable(
      path,
      delimitedSource(path, lines, format.header),
      textTyping(format.header.delimiter === ';'),
    );
  if (format.kind === 'plain') return openRecordTable(path, plainSource(lines), textTyping(false));
  if (format.kind === 'fen-list') return openFenList(path, lines, reading);
  const table = await openRecordTable(path, jsonLinesSource(path, lines), JSON_TYPING);
  if (table.columns.some(({ name }) => name === 'fen')) return table;
  throw new InputError(
    `${path} has no "fen" key. Write one JSON object per line, with a position under "fen", or a game under "moves".`,
  );
}
