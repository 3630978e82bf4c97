import { type Command, InvalidArgumentError, Option } from 'commander';
import type { JobContext } from '../../context.js';
import { InputError } from '../../errors.js';
import { calibrateTemperature, requireAllMoves } from '../../inspect/fit-temperature.js';
import { type Calibration, LEAST } from '../../inspect/human-loss.js';
import type { BotFit } from '../../rating/fit-bot.js';
import type { Accuracy, RatingFit } from '../../rating/map/calibrate.js';
import { SCALE_NAME, UNNAMED_SCALE } from '../../rating/map/rating-map.js';
import { PACES, type Pace } from '../../rating/pace.js';
import { alignColumns, formatCount, formatPercent, plural } from '../../text.js';
import { type WorkerFlags, workersOption } from '../options/common.js';
import { listAmong } from '../options/games.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';

interface CalibrateFlags extends CommonFlags, WorkerFlags {
  model?: string;
  fit?: 'rating' | 'bot';
  output?: string;
  scale: string;
  speeds: Pace[];
}

function scaleName(text: string): string {
  if (!SCALE_NAME.test(text)) throw new InvalidArgumentError('Give up to 40 letters, digits, dots or hyphens.');
  return text;
}

const points = (value: number | null): string => (value === null ? '-' : String(Math.round(value)));

const withError = (mean: number | null, error: number | null): string =>
  mean === null ? '-' : `${mean.toFixed(2)} ± ${error?.toFixed(2) ?? '   ?'}`;

function humanPlayLines(folder: string, { positions, skipped_rows, bands }: Calibration): string[] {
  const table = [
    ['', '', '', 'Human', 'Top', 'Fitted', 'Held-out', 'Held-out'],
    ['Rating', 'Positions', 'Games', 'loss', 'move', 'temp.', 'humans', 'policy'],
    ...bands.map((band) => [
      `${band.min_elo}-${band.max_elo}`,
      formatCount(band.positions),
      formatCount(band.games),
      withError(band.human_loss, band.human_loss_se),
      formatPercent(band.top_move_agreement),
      band.temperature?.toFixed(3) ?? '-',
      withError(band.held_out.human_loss, band.held_out.human_loss_se),
      band.held_out.policy_loss?.toFixed(2) ?? '-',
      band.thin ? 'thin' : '',
    ]),
  ];
  return [
    `${folder}: ${plural(positions, 'position')}` +
      (skipped_rows ? `; ${formatCount(skipped_rows)} more lack a played move, a rating or any weight` : ''),
    '',
    ...alignColumns(table, 'rrrrrrrrl'),
    '',
    'A loss is the win chance given away per move, in points, ± its standard error.',
    'At the fitted temperature the policy loses as much as the humans do on train.',
    ...(bands.some(({ thin }) => thin) ? [`thin: under ${LEAST.positions} positions or ${LEAST.games} games.`] : []),
  ];
}

function ratingFitLines({ rating_map: map, scales, test }: RatingFit): string[] {
  const heading = (title: string): string[][] => [[], [title, 'Samples', 'Bias', '', 'RMS error', 'Covered']];
  const row = (name: string, { samples, bias, bias_se, rms_error, coverage }: Accuracy): string[] => [
    name,
    formatCount(samples),
    points(bias),
    `± ${points(bias_se)}`,
    points(rms_error),
    coverage === null ? '-' : formatPercent(coverage),
  ];
  const table = [
    ...heading('From'),
    ...test.lengths.map((length) => row(`${length.moves} moves`, length)),
    row('one game', test.one_game),
    row('five games', test.five_games),
    ...heading('20 moves'),
    ...test.bands.map((band) => row(`from ${band.min_elo}`, band.twenty_moves)),
    ...heading('Five games'),
    ...test.bands.map((band) => row(`from ${band.min_elo}`, band.five_games)),
  ];
  return [
    `It rates from ${map.ratings[0]} to ${map.ratings[2]} on the scale ${map.scale}.`,
    `Its scales: ${scales.map(({ scale, speeds }) => `${scale} for ${speeds.join(', ')}`).join('; ')}.`,
    `Systematic error: ${points(map.bias_error)} of the map, and ${points(map.style_error)} of style (on test: ${points(test.style_error)}).`,
    '',
    'On the test split. No two samples share a player. Covered is the share of true ratings within the quoted error.',
    ...alignColumns(table, 'lrrlrr'),
  ];
}

function botFitLines({ bot, test }: BotFit): string[] {
  const heading = ['Rating', 'Correction', 'Temp.', 'Teacher', 'Positions', 'Human loss', 'Bot loss'];
  const table = test.bands.map((band) => [
    `from ${band.min_elo}`,
    points(band.correction),
    band.temperature.toFixed(2),
    formatPercent(band.teacher_share),
    formatCount(band.positions),
    withError(band.human_loss, band.human_loss_se),
    withError(band.bot_loss, band.bot_loss_se),
  ]);
  return [
    `It plays from ${bot[0]?.rating} to ${bot.at(-1)?.rating}.`,
    '',
    ...alignColumns([heading, ...table], 'lrrrrrr'),
    '',
    'A loss is the win chance given away per move on the test split, in points, ± its standard error.',
  ];
}

async function run(folder: string, flags: CalibrateFlags, context: JobContext): Promise<Output> {
  const { model, fit, output } = flags;
  if (fit !== 'rating') context.log.noEffect(['--scale', '--speeds'], 'without --fit rating');
  if (!model && !fit && !output) {
    const calibration = await calibrateTemperature(folder, flags.workers, context);
    return { json: calibration, text: humanPlayLines(folder, calibration).join('\n') };
  }
  if (!model || !fit || !output) throw new InputError('--model, --fit and --output go together. Give all three.');
  // Loaded late, so that calibrating a dataset does not pay for the code of models.
  const { openHeldOut } = await import('../../rating/held-out.js');
  const { calibrateBot } = await import('../../rating/fit-bot.js');
  const { calibrateRating } = await import('../../rating/map/calibrate.js');
  const heldOut = await openHeldOut(folder);
  if (fit === 'bot') requireAllMoves(folder, heldOut.manifest);
  const result = await (fit === 'bot' ? calibrateBot : calibrateRating)(heldOut, { ...flags, model, output }, context);
  const lines = 'bot' in result ? botFitLines(result) : ratingFitLines(result);
  return { json: { output, ...result }, text: `Wrote ${output}. ${lines.join('\n')}` };
}

export function define(command: Command, session: Session): void {
  command
    .argument(
      '<dir>',
      'a dataset with played_move and player_elo, labelled with --multipv all unless it is for --fit rating',
    )
    .addOption(workersOption('threads or engines'))
    .optionsGroup('A human model:')
    .option('--model <model>', 'human, or an ONNX file like it')
    .addOption(new Option('--fit <what>', 'what to fit on validation and measure on test').choices(['rating', 'bot']))
    .option('--output <file>', 'the model, with what was fitted')
    .option('--scale <name>', "what to call the scale of the dataset's ratings", scaleName, UNNAMED_SCALE)
    .addOption(
      new Option('--speeds <list>', "the speeds of the dataset's games, which get its scale")
        .argParser(listAmong(PACES))
        .default(['blitz', 'rapid', 'classical'], 'blitz,rapid,classical'),
    );
  addCommonOptions(command, [
    'gen-policy calibrate output/human',
    'gen-policy calibrate output/club --model human --fit rating --scale club --output club.onnx',
    'gen-policy calibrate output/club-deep --model club.onnx --fit bot --output club.onnx',
  ]).action((folder: string, flags: CalibrateFlags) => session.run(flags, (context) => run(folder, flags, context)));
}
