import { CsvError, parse } from 'csv-parse/sync';
import { FEN_IN_TEXT } from '../../chess/position.js';
import { InputError } from '../../errors.js';
import { MAX_LINE_BYTES } from '../../io/text-file.js';
import { canonicalName } from '../table.js';
import type { Lines } from './fen-list.js';
import { MAX_COLUMNS, type RecordSource, type TextRecord, textTyping } from './records.js';

export interface Header {
  names: string[];
  delimiter: string;
  /** From 1; 0 for a file without a header line. */
  line: number;
}

/** Undefined while a quoted value is still open. */
function splitRecord(text: string, delimiter: string): string[] | undefined {
  if (!text.includes('"')) return text.split(delimiter).map((value) => value.trim());
  try {
    const [values = []]: string[][] = parse(text, {
      delimiter,
      relax_quotes: true,
      relax_column_count: true,
      ltrim: delimiter !== '\t',
    });
    return values.map((value) => value.trim());
  } catch (error) {
    if (error instanceof CsvError && error.code === 'CSV_QUOTE_NOT_CLOSED') return undefined;
    throw error;
  }
}

/** The first line that names a `fen` column. What stands above it is a title. */
export function findHeader(lines: readonly string[]): Header | undefined {
  for (const [index, text] of lines.entries()) {
    if (!/fen/i.test(text)) continue;
    const [best] = [',', '\t', ';', '|']
      .map((delimiter) => ({
        delimiter,
        names: (splitRecord(text.replace(/^#\s*/, ''), delimiter) ?? []).map(canonicalName),
      }))
      .filter(({ names }) => names.includes('fen'))
      .sort((a, b) => b.names.length - a.names.length);
    if (best) return { ...best, line: index + 1 };
  }
  return undefined;
}

async function* readRecords(path: string, lines: Lines, header: Header): AsyncGenerator<TextRecord<string>[]> {
  const { names, delimiter } = header;
  const fenPlace = names.indexOf('fen');
  let line = 0;
  let open: { text: string; line: number; lines: number } | undefined;
  const refuseOpenQuote = (): never => {
    throw new InputError(`${path}, line ${open?.line}: a quote opens here and does not close. Close it, or double it.`);
  };
  for await (const batch of lines()) {
    const records: TextRecord<string>[] = [];
    for (const next of batch) {
      if (++line <= header.line) continue;
      const isContinued = open !== undefined;
      open = open ? { ...open, text: `${open.text}\n${next}`, lines: open.lines + 1 } : { text: next, line, lines: 1 };
      if (open.text.length > MAX_LINE_BYTES || open.lines > 1000) refuseOpenQuote();
      const values = isContinued && !next.includes('"') ? undefined : splitRecord(open.text, delimiter);
      if (!values) continue;
      const { text, line: first } = open;
      // Two stray quotes would otherwise swallow the rows between them.
      const lineEnd = isContinued ? text.indexOf('\n') : 0;
      if (lineEnd && FEN_IN_TEXT.test(text.slice(0, lineEnd)) && FEN_IN_TEXT.test(text.slice(lineEnd)))
        refuseOpenQuote();
      open = undefined;
      const fen = values[fenPlace] ?? '';
      const isComment = text.startsWith('#') && !fen.includes('/');
      // Files that were joined repeat their header.
      if (isComment || !values.some(Boolean) || fen.toLowerCase() === 'fen') continue;
      if (values.slice(names.length).some(Boolean)) {
        const fault = `the row has ${values.length} values but the header has ${names.length}; quote any value that holds the separator`;
        records.push({ values: [], line: first, text, fault });
      } else records.push({ values: values.slice(0, names.length), line: first });
    }
    yield records;
  }
  if (open) refuseOpenQuote();
}

export function delimitedSource(path: string, lines: Lines, header: Header): RecordSource<string> {
  if (header.names.length > MAX_COLUMNS) throw new InputError(`${path} has over ${MAX_COLUMNS} columns. Drop some.`);
  return {
    names: header.names,
    typing: textTyping(header.delimiter === ';'),
    records: () => readRecords(path, lines, header),
  };
}
