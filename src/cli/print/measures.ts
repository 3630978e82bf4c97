// The figures of `audit` and `evaluate`, as tables.

import type { MeasuredRow } from '../../evaluate/cases.js';
import { MEASURE_NAMES, MEASURES, type Measure } from '../../evaluate/measures.js';
import type { Figures, GroupFigures } from '../../evaluate/tally.js';
import { alignColumns, formatCount, plural } from '../../text.js';

function withError(figures: Figures, measure: Measure): [mean: string, error: string] {
  const { digits } = MEASURES[measure].shown;
  const format = (number: number): string => (digits === 'share' ? (100 * number).toFixed(1) : number.toFixed(digits));
  const [mean, error] = [figures[measure], figures[`${measure}_se`]];
  if (mean === undefined) return ['-', ''];
  return [format(mean) + (digits === 'share' ? '%' : ''), `± ${typeof error === 'number' ? format(error) : '?'}`];
}

export const describeRows = ({ rows, games }: Figures): string => `${plural(rows, 'row')} of ${plural(games, 'game')}`;

export function figureLines(figures: Figures, baseline?: Figures): string[] {
  const table = MEASURE_NAMES.filter((measure) => measure in figures).map((measure) => {
    const { label, unit } = MEASURES[measure].shown;
    const rows = figures[`${measure}_rows`];
    const remarks = [unit, rows && `on ${plural(rows, 'row')}`].filter(Boolean);
    const uniform = baseline ? [withError(baseline, measure)[0]] : [];
    return [label, ...withError(figures, measure), ...uniform, remarks.join(', ')];
  });
  const lines = baseline ? alignColumns([['', '', '', 'Uniform', ''], ...table], 'lrlrl') : alignColumns(table, 'lrll');
  const uniform = baseline ? ' Uniform is a player that knows only the legal moves.' : '';
  return ['', ...lines, '', `± is one standard error, clustered by game.${uniform}`];
}

export function groupLines(column: string, groups: GroupFigures[]): string[] {
  const measures = MEASURE_NAMES.filter(
    (measure) => MEASURES[measure].shown.heading && groups.some((group) => measure in group),
  );
  const table = [
    [column, 'Rows', ...measures.map((measure) => MEASURES[measure].shown.heading ?? '')],
    ...groups.map((figures) => [
      figures.group.slice(0, 40),
      formatCount(figures.rows),
      ...measures.map((measure) => withError(figures, measure).join(' ')),
    ]),
  ];
  return ['', ...alignColumns(table, `lr${'r'.repeat(measures.length)}`)];
}

export function worstLines(rows: MeasuredRow[], headings: [move: string, expected: string]): string[] {
  if (!rows.length) return [];
  const measures = (['top_move_loss', 'kl', 'played_move_log_likelihood'] as const)
    .filter((measure) => rows.some((row) => row[measure] !== undefined))
    .slice(0, 2);
  const table = [
    ['Row', ...headings, ...measures.map((measure) => MEASURES[measure].shown.heading ?? ''), 'Position'],
    ...rows.map((row) => [
      String(row.plan_index),
      row.move,
      row.expected,
      ...measures.map((measure) => row[measure]?.toFixed(2) ?? '-'),
      row.fen,
    ]),
  ];
  return ['', 'The worst rows:', ...alignColumns(table, `rll${'r'.repeat(measures.length)}l`)];
}
