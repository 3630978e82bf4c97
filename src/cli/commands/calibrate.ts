import { type Command, Option } from 'commander';
import type { JobContext } from '../../context.js';
import { InputError } from '../../errors.js';
import type { Speed } from '../../games/speed.js';
import type { HumanPlay } from '../../inspect/human-loss.js';
import { alignColumns, formatCount, formatPercent, plural } from '../../text.js';
import { type WorkerFlags, workersOption } from '../options/common.js';
import { speedList } from '../options/games.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from '../session.js';
import { botFitLines, ratingFitLines, withError } from './calibrate-model.js';

interface CalibrateFlags extends CommonFlags, WorkerFlags {
  model?: string;
  fit?: 'rating' | 'bot';
  output?: string;
  speeds: Speed[];
}

const lossOf = ({ human_loss, human_loss_se }: HumanPlay): string => withError(human_loss, human_loss_se);

async function measure(folder: string, { workers }: WorkerFlags, context: JobContext): Promise<Output> {
  const { calibrate } = await import('../../inspect/fit-temperature.js');
  const { LEAST } = await import('../../inspect/human-loss.js');
  const calibration = await calibrate(folder, workers, context);
  const { positions, skipped_rows, bands } = calibration;
  const table = [
    ['', '', '', 'Human', 'Top', 'Fitted', 'Held-out', 'Held-out'],
    ['Rating', 'Positions', 'Games', 'loss', 'move', 'temp.', 'humans', 'policy'],
    ...bands.map((band) => [
      `${band.min_elo}-${band.max_elo}`,
      formatCount(band.positions),
      formatCount(band.games),
      lossOf(band),
      formatPercent(band.top_move_agreement),
      band.temperature?.toFixed(3) ?? '-',
      lossOf(band.held_out),
      band.held_out.policy_loss?.toFixed(2) ?? '-',
      band.thin ? 'thin' : '',
    ]),
  ];
  const lines = [
    `${folder}: ${plural(positions, 'position')}` +
      (skipped_rows ? `; ${formatCount(skipped_rows)} more lack a played move, a rating or any weight` : ''),
    '',
    ...alignColumns(table, 'rrrrrrrrl'),
    '',
    'A loss is the win chance given away per move, in points, ± its standard error.',
    'At the fitted temperature the policy loses as much as the humans do on train.',
    ...(bands.some(({ thin }) => thin) ? [`thin: under ${LEAST.positions} positions or ${LEAST.games} games.`] : []),
  ];
  return { json: calibration, text: lines.join('\n') };
}

async function run(folder: string, flags: CalibrateFlags, context: JobContext): Promise<Output> {
  const { model, fit, output } = flags;
  if (fit !== 'rating') context.log.noEffect(['--speeds'], 'without --fit rating');
  if (!model && !fit && !output) return measure(folder, flags, context);
  if (!model || !fit || !output) throw new InputError('--model, --fit and --output go together. Give all three.');
  const { calibrateBot, calibrateRating } = await import('../../rating/calibrate/calibrate.js');
  const options = { ...flags, model, output };
  if (fit === 'rating') context.log.noEffect(['--workers'], 'with --fit rating, which reads the stored labels');
  const result = await (fit === 'rating' ? calibrateRating : calibrateBot)(folder, options, context);
  const lines = 'bot' in result ? botFitLines(result) : ratingFitLines(result);
  return { json: { output, ...result }, text: `Wrote ${output}. ${lines.join('\n')}` };
}

export function define(command: Command, session: Session): void {
  command
    .argument(
      '<dir>',
      'a dataset with played_move and player_elo, labelled with --multipv all, or for --fit rating as the model was',
    )
    .addOption(workersOption('threads or engines'))
    .optionsGroup('A human model:')
    .option('--model <model>', 'human, or an ONNX file like it')
    .addOption(new Option('--fit <what>', 'what to fit on validation and measure on test').choices(['rating', 'bot']))
    .option('--output <file>', 'the model, with what was fitted')
    .addOption(
      new Option('--speeds <list>', "the speeds of the dataset's games; `rate` warns of others")
        .argParser(speedList)
        .default(['blitz', 'rapid', 'classical'], 'blitz,rapid,classical'),
    );
  addCommonOptions(command, [
    'gen-policy calibrate output/human',
    'gen-policy calibrate output/club --model human --fit rating --output club.onnx',
    'gen-policy calibrate output/club-deep --model club.onnx --fit bot --output club.onnx',
  ]).action((folder: string, flags: CalibrateFlags) => session.run(flags, (context) => run(folder, flags, context)));
}
