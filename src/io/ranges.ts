/** Rows from `first` up to, but not including, `end`. */
export interface RowRange {
  first: number;
  end: number;
}

/** The parts of `whole` that sorted ranges leave uncovered. */
export function gapsIn(whole: RowRange, covered: readonly RowRange[]): RowRange[] {
  const gaps: RowRange[] = [];
  let first = whole.first;
  for (const range of [...covered, { first: whole.end, end: whole.end }]) {
    if (range.first > first) gaps.push({ first, end: range.first });
    first = Math.max(first, range.end);
  }
  return gaps;
}

export const rowsIn = (ranges: readonly RowRange[]): number =>
  ranges.reduce((sum, { first, end }) => sum + end - first, 0);
