import { printable } from '../text.js';

/** Lines of a table; `alignment` has an `l` or an `r` for each column. */
export function alignColumns(table: readonly string[][], alignment: string): string[] {
  const widths = [...alignment].map((_, column) => Math.max(...table.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    printable(cell)[alignment[column] === 'r' ? 'padStart' : 'padEnd'](widths[column] ?? 0);
  return table.map((row) => row.map(pad).join('  ').trimEnd());
}
