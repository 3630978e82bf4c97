import { STRING } from '../../io/columns.js';
import type { PlanTable, RawRow } from '../table.js';

export type Lines = () => AsyncIterable<string[]>;

/** Comments, and the lines of a perft suite that hold no position. */
export const NOT_A_POSITION = /^(#|\/\/|%|(id|perft)\s|[\s,;"]*$)/;

const POSITION = /^((?:[^\s;]+\s+){3}[^\s;,]+)((?:\s+\d+(?![^\s;,])){0,2})(.*)$/s;

/** The value of one EPD operation. Quoted strings must be emptied first, since they can look like operations. */
function operand(operations: string, opcode: string): string | undefined {
  return new RegExp(`(?:^|;)\\s*${opcode}\\s+([^;]*)`).exec(operations)?.[1]?.trim();
}

/** A FEN of four to six fields, or an EPD line, whose `hmvc` and `fmvn` give the clocks. */
function parsePositionLine(line: string): { fen: string; fault?: string } {
  const text = line.replace(/^(?:epd|fen|position fen)\s+/, '').replace(/^"([^"]*)"[\s,;]*$/, '$1');
  const [, fields, clocks = '', tail = ''] = POSITION.exec(text) ?? [];
  if (fields === undefined) return { fen: text };
  const rest = tail.replace(/"[^"]*"/g, '""').replace(/^[\s,;]+$/, '');
  if (!rest) return { fen: fields + clocks };
  if (/^\s*moves\s/.test(rest)) return { fen: text, fault: 'moves follow the FEN; give the position after them' };
  // EPD operations, or a game's result in one of the notations of tuning sets.
  if (!/^ *(;\s*[A-Za-z]\w*\s|[A-Za-z]\w*(\s+\S|\s*;)|[[|#])/.test(rest)) {
    return { fen: text, fault: 'other text follows the FEN; a table needs a header row that names its "fen" column' };
  }
  if (clocks) return { fen: fields + clocks };
  return { fen: `${fields} ${operand(rest, 'hmvc') ?? 0} ${operand(rest, 'fmvn') ?? 1}` };
}

async function* readPositions(lines: Lines, firstRow: number): AsyncGenerator<RawRow[]> {
  let line = 0;
  let row = 0;
  for await (const batch of lines()) {
    const rows: RawRow[] = [];
    for (const untrimmed of batch) {
      line++;
      const text = untrimmed.trim();
      if (NOT_A_POSITION.test(text) || row++ < firstRow) continue;
      const { fen, fault } = parsePositionLine(text);
      rows.push({ cells: [fen], line, fault, text });
    }
    yield rows;
  }
}

export async function openFenList(lines: Lines): Promise<PlanTable> {
  let rows = 0;
  for await (const batch of lines()) for (const line of batch) if (!NOT_A_POSITION.test(line.trim())) rows++;
  return { columns: [{ name: 'fen', type: STRING }], rows, notes: [], read: (first) => readPositions(lines, first) };
}
