// CSV and TSV: finds the header, and reads the records with their line numbers.

import { setImmediate } from 'node:timers/promises';
import { CsvError, parse as parseStream } from 'csv-parse';
import { parse } from 'csv-parse/sync';
import { FEN_IN_TEXT } from '../../chess/position.js';
import { InputError, must } from '../../errors.js';
import { formatCount } from '../../text.js';
import { canonicalName, skipItems } from '../table.js';
import { type Lines, MAX_COLUMNS, type RecordSource, type TextRecord } from './records.js';

export const DELIMITERS = [',', '\t', ';', '|'];
const MAX_RECORD_BYTES = 4 << 20;

export interface Header {
  names: string[];
  delimiter: string;
  /** What stands before a quote within a quoted value, if that is not a second quote. */
  escape?: string;
  /** From 1; 0 for a file without a header line. */
  line: number;
}

const optionsFor = (delimiter: string) => ({
  delimiter,
  record_delimiter: '\n',
  relax_quotes: true,
  relax_column_count: true,
  ltrim: delimiter !== '\t',
});

/** The values of one line; undefined if a quoted one goes on past its end. */
export function splitRecord(text: string, delimiter: string): string[] | undefined {
  try {
    const [values = []]: string[][] = parse(text, optionsFor(delimiter));
    return values.map((value) => value.trim());
  } catch (error) {
    if (error instanceof CsvError && error.code === 'CSV_QUOTE_NOT_CLOSED') return undefined;
    throw error;
  }
}

/** The first line whose values are the wanted names. */
export function findHeader(lines: readonly string[], isWanted: (names: string[]) => boolean): Header | undefined {
  for (const [index, text] of lines.entries()) {
    if (!/fen|pgn|move|an/i.test(text)) continue;
    const [best] = DELIMITERS.map((delimiter) => ({
      delimiter,
      names: (splitRecord(text.replace(/^#\s*/, ''), delimiter) ?? []).map(canonicalName),
    }))
      .filter(({ names }) => isWanted(names))
      .sort((a, b) => b.names.length - a.names.length);
    if (best) return { ...best, line: index + 1 };
  }
  return undefined;
}

/** Two stray quotes make one cell of the rows between them. A cell that is meant to span lines holds no rows. */
function hasSwallowedRows(lines: string[], values: string[], { names, delimiter }: Header): boolean {
  if (!names.includes('fen')) {
    const cellCount = (line: string): number => line.replace(/\{[^{}]*\}|\[[^[\]]*\]/g, '').split(delimiter).length;
    return names.length > 1 && lines.every((line) => !line || cellCount(line) === names.length);
  }
  const isRow = (line: string): boolean => {
    const cells = line.split(delimiter);
    return cells.length >= Math.min(2, names.length) && cells.some((cell) => cell.trim().search(FEN_IN_TEXT) === 0);
  };
  const [first = '', ...rest] = lines;
  return (
    FEN_IN_TEXT.test(first) &&
    rest.some((line) => FEN_IN_TEXT.test(line)) &&
    values.some((value) => value.includes('\n') && value.split('\n').some(isRow))
  );
}

/** Each record's values, with the lines that it was made of. A quote that does not close is told by `undefined`. */
async function* splitRecords(
  lines: Lines,
  header: Header,
): AsyncGenerator<{ values: string[]; lines: string[] }[] | undefined> {
  const options = { ...optionsFor(header.delimiter), escape: header.escape ?? '"', max_record_size: MAX_RECORD_BYTES };
  const parser = parseStream(options);
  let parsed: string[][] = [];
  let pending: string[] = [];
  let failure: unknown;
  parser.on('data', (values: string[]) => parsed.push(values)).on('error', (error) => (failure = error));
  async function* send(act: () => void): ReturnType<typeof splitRecords> {
    act();
    // By then the parser has handed over all that it made of its input.
    await setImmediate();
    let taken = 0;
    const records = parsed.map((values) => {
      const first = taken++;
      for (const value of values) for (let at = value.indexOf('\n'); at >= 0; at = value.indexOf('\n', at + 1)) taken++;
      return { values, lines: pending.slice(first, taken) };
    });
    [parsed, pending] = [[], pending.slice(taken)];
    yield records;
    if (failure && !(failure instanceof CsvError)) throw failure;
    if (failure) yield undefined;
  }
  for await (const batch of skipItems(lines(), header.line)) {
    pending = pending.concat(batch);
    yield* send(() => parser.write(`${batch.join('\n')}\n`));
  }
  yield* send(() => parser.end());
}

async function* readRecords(path: string, source: Lines, header: Header): AsyncGenerator<TextRecord<string>[]> {
  const { names } = header;
  const fenPlace = names.indexOf('fen');
  let nextLine = header.line + 1;
  const openQuote = (line: number): Error =>
    new InputError(`${path}, line ${line}: a quote opens here and does not close. Close it, or double it.`);
  for await (const batch of splitRecords(source, header)) {
    if (!batch) throw openQuote(nextLine);
    const records: TextRecord<string>[] = [];
    for (const { values: untrimmed, lines } of batch) {
      const line = nextLine;
      nextLine += lines.length;
      if (lines.length > 1 && hasSwallowedRows(lines, untrimmed, header)) throw openQuote(line);
      const values = untrimmed.map((value) => value.trim());
      const fen = values[fenPlace] ?? '';
      const isComment =
        must(lines[0]).startsWith('#') && (fenPlace < 0 ? values.length < names.length : !fen.includes('/'));
      // Files that were joined repeat their header.
      const isHeader =
        fenPlace < 0
          ? names.every((name, place) => name === canonicalName(values[place] ?? ''))
          : fen.toLowerCase() === 'fen';
      if (isComment || isHeader || !values.some(Boolean)) continue;
      if (values.slice(names.length).some(Boolean)) {
        const fault = `the row has ${values.length} values but the header has ${names.length}; quote any value that holds the separator`;
        records.push({ values: [], line, text: lines.join('\n'), fault });
      } else records.push({ values: values.slice(0, names.length), line });
    }
    yield records;
  }
}

export function delimitedSource(path: string, lines: Lines, header: Header): RecordSource<string> {
  if (header.names.length > MAX_COLUMNS)
    throw new InputError(`${path} has over ${formatCount(MAX_COLUMNS)} columns. Drop some.`);
  return { names: header.names, records: () => readRecords(path, lines, header) };
}
