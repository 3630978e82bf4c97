// What `calibrate --model` prints.

import type { BotFit, RatingFit } from '../../rating/calibrate/calibrate.js';
import type { Accuracy } from '../../rating/map/check.js';
import { alignColumns, formatCount, formatPercent, plural } from '../../text.js';

const points = (value: number | null): string => (value === null ? '-' : String(Math.round(value)));
const band = (least: number): string => `from ${least}`;

export const withError = (mean: number | null, error: number | null): string =>
  mean === null ? '-' : `${mean.toFixed(2)} ± ${error?.toFixed(2) ?? '   ?'}`;

const ACCURACY = ['Samples', 'Bias', 'RMS error', 'Covered'];

const cellsOf = ({ samples, bias, rms_error, coverage }: Accuracy): string[] => [
  formatCount(samples),
  points(bias),
  points(rms_error),
  coverage === null ? '-' : formatPercent(coverage),
];

export function ratingFitLines({ rating_map: map, test }: RatingFit): string[] {
  const { players, style_error, one_game, five_games } = test.individuals;
  const tables = [
    [['Moves', ...ACCURACY], ...test.lengths.map((length) => [String(length.moves), ...cellsOf(length)])],
    [['20 moves', ...ACCURACY], ...test.bands.map((one) => [band(one.min_elo), ...cellsOf(one.twenty_moves)])],
    [
      ['Five games of a band', ...ACCURACY],
      ...test.bands.map((one) => [band(one.min_elo), ...cellsOf(one.five_games)]),
    ],
    [
      [plural(players, 'individual'), ...ACCURACY],
      ['one game', ...cellsOf(one_game)],
      ['five games', ...cellsOf(five_games)],
    ],
  ];
  return [
    `It rates from ${map.ratings[0]} to ${map.ratings[2]}, in ${map.speeds.join(', ')}.`,
    `Systematic error: ${points(map.bias_error)} of bias left on test, and ${points(map.style_error)} of style (on test: ${points(style_error)}).`,
    '',
    'On the test split. Covered is the share of true ratings within the quoted error.',
    ...alignColumns(
      tables.flatMap((table) => [[], ...table]),
      'lrrrr',
    ),
  ];
}

export function botFitLines({ bot, test }: BotFit): string[] {
  const table = test.bands.map((one) => [
    band(one.min_elo),
    points(one.correction),
    one.temperature.toFixed(2),
    formatPercent(one.teacher_share),
    formatCount(one.positions),
    withError(one.human_loss, one.human_loss_se),
    withError(one.bot_loss, one.bot_loss_se),
  ]);
  return [
    `It plays from ${bot[0]?.rating} to ${bot.at(-1)?.rating}.`,
    '',
    ...alignColumns(
      [['Rating', 'Correction', 'Temp.', 'Teacher', 'Positions', 'Human loss', 'Bot loss'], ...table],
      'lrrrrrr',
    ),
    '',
    'A loss is the win chance given away per move on the test split, in points, ± its standard error.',
  ];
}
