// The figures of `audit` and `evaluate`, as tables.

import type { Figures, MeasuredRow } from '../../evaluate/measure-tally.js';
import { BLUNDER_POINTS, MEASURES, type Measure } from '../../evaluate/measures.js';
import { alignColumns, formatCount, plural } from '../../text.js';

/** `digits` are those after the point; a share is shown in per cent. Only a measure with a `heading` is shown by group. */
const SHOWN: Record<Measure, { name: string; digits: number | 'share'; heading?: string; unit?: string }> = {
  kl: { name: 'KL', digits: 3, heading: 'KL', unit: 'nats' },
  top_move_agreement: { name: 'Top move agrees', digits: 'share', heading: 'Top move' },
  top_move_loss: { name: "Top move's loss", digits: 2, heading: 'Loss', unit: 'points of win chance' },
  blunder_rate: { name: 'Blunder rate', digits: 'share', unit: `top moves that lose over ${BLUNDER_POINTS}` },
  expected_loss: { name: 'Expected loss', digits: 2, unit: 'points of win chance' },
  rank_correlation: { name: 'Rank correlation', digits: 3 },
  value_error: { name: 'Value error', digits: 3, unit: 'on a scale from -1 to 1' },
  played_move_agreement: { name: 'Played move predicted', digits: 'share', heading: 'Played move' },
  played_move_log_likelihood: { name: 'Its log-likelihood', digits: 3, heading: 'Log-lik.', unit: 'nats' },
  solved: { name: 'Solved', digits: 'share', heading: 'Solved' },
  points: { name: 'Points', digits: 'share', heading: 'Points', unit: 'of the most that can be had' },
  legal_top_move: { name: 'Top move legal before masking', digits: 'share', unit: 'low if it learned under a mask' },
  legal_probability: { name: 'Drawn move legal before masking', digits: 'share' },
  top_move_unsearched: { name: 'Top move unsearched', digits: 'share' },
};

function withError(figures: Figures, measure: Measure): [mean: string, error: string] {
  const { digits } = SHOWN[measure];
  const format = (number: number): string => (digits === 'share' ? (100 * number).toFixed(1) : number.toFixed(digits));
  const [mean, error] = [figures[measure], figures[`${measure}_se`]];
  if (mean === undefined) return ['-', ''];
  return [format(mean) + (digits === 'share' ? '%' : ''), `± ${typeof error === 'number' ? format(error) : '?'}`];
}

export const describeRows = ({ rows, games }: Figures): string => `${plural(rows, 'row')} of ${plural(games, 'game')}`;

export function figureLines(figures: Figures): string[] {
  const table = MEASURES.filter((measure) => measure in figures).map((measure) => {
    const { name, unit } = SHOWN[measure];
    const rows = figures[`${measure}_rows`];
    return [
      name,
      ...withError(figures, measure),
      [unit, rows && `on ${plural(rows, 'row')}`].filter(Boolean).join(', '),
    ];
  });
  return ['', ...alignColumns(table, 'lrll'), '', '± is one standard error, clustered by game.'];
}

export function groupLines(column: string, groups: ({ group: string } & Figures)[]): string[] {
  const measures = MEASURES.filter((measure) => SHOWN[measure].heading && groups.some((group) => measure in group));
  const table = [
    [column, 'Rows', ...measures.map((measure) => SHOWN[measure].heading ?? '')],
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
    ['Row', ...headings, ...measures.map((measure) => SHOWN[measure].heading ?? ''), 'Position'],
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
