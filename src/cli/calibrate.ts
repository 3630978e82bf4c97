import type { Command } from 'commander';
import type { HumanPlay } from '../analysis/calibration.js';
import type { JobContext } from '../context.js';
import { alignColumns, formatCount, formatPercent, plural } from '../text.js';
import { type WorkerFlags, workersOption } from './options.js';
import { addCommonOptions, type CommonFlags, type Output, type Session } from './session.js';

function withError({ human_loss: loss, human_loss_se: error }: HumanPlay): string {
  return loss === null ? '-' : `${loss.toFixed(2)} ± ${error?.toFixed(2) ?? '   ?'}`;
}

async function run(folder: string, { workers }: WorkerFlags, context: JobContext): Promise<Output> {
  const { calibrate } = await import('../jobs/calibrate.js');
  const { LEAST } = await import('../analysis/calibration.js');
  const calibration = await calibrate(folder, workers, context);
  const { positions, skipped_rows, bands } = calibration;
  const table = [
    ['', '', '', 'Human', 'Top', 'Fitted', 'Held-out', 'Held-out'],
    ['Rating', 'Positions', 'Games', 'loss', 'move', 'temp.', 'humans', 'policy'],
    ...bands.map((band) => [
      `${band.min_elo}-${band.max_elo}`,
      formatCount(band.positions),
      formatCount(band.games),
      withError(band),
      formatPercent(band.top_move_agreement),
      band.temperature?.toFixed(3) ?? '-',
      withError(band.held_out),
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

export function addCalibrate(program: Command, session: Session): void {
  const command = program
    .command('calibrate')
    .description('measure human play per rating band, and fit a temperature to each')
    .argument('<dir>', 'a dataset with played_move and player_elo, labelled with --multipv all')
    .addOption(workersOption());
  addCommonOptions(command, ['gen-policy calibrate output/human']).action(
    (folder: string, flags: CommonFlags & WorkerFlags) => session.run(flags, (context) => run(folder, flags, context)),
  );
}
