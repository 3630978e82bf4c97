// `calibrate` of a dataset: per rating band, what the played moves give away, and which temperature does the same.

import type { JobContext } from '../context.js';
import { openScoredFolder } from '../dataset/scored-folder.js';
import { InputError } from '../errors.js';
import type { DatasetManifest } from '../store/manifest.js';
import { readDatasetManifest } from '../store/open.js';
import { formatPercent, printable, shellWord } from '../text.js';
import { type Calibration, SHALLOW_DEPTH } from './human-loss.js';
import { measureFolder } from './scan-folder.js';

const DEEP_ENOUGH = '--multipv all --nodes-per-move 5000';
const MOSTLY = 0.5;

function relabelCommand({ input_plan, recipe }: DatasetManifest, plan = printable(input_plan.file)): string {
  return `gen-policy --input-plan ${shellWord(plan)} --output output/all-moves ${DEEP_ENOUGH}${recipe.chess960 ? ' --chess960' : ''}`;
}

const fromRatedGames = (manifest: DatasetManifest): string =>
  'Sample a plan from rated games, and label it:\n' +
  `  gen-policy plan GAMES --rows 20000 --rating-bands --output human.parquet\n  ${relabelCommand(manifest, 'human.parquet')}`;

export function shallowWarning({ shallow_share }: Calibration): string | undefined {
  if (shallow_share <= MOSTLY) return undefined;
  return (
    `the lines are shallow: ${formatPercent(shallow_share)} of the positions have one of depth ${SHALLOW_DEPTH} or less, ` +
    `so losses are rough. Label with ${DEEP_ENOUGH} or more.`
  );
}

export const hasHumanMoves = ({ extra_columns }: DatasetManifest): boolean =>
  ['played_move', 'player_elo'].every((wanted) => extra_columns.some(({ name }) => name === wanted));

export function requireAllMoves(folder: string, manifest: DatasetManifest): void {
  if (manifest.recipe.multipv === 'all') return;
  throw new InputError(
    `${folder} was labelled with --multipv ${manifest.recipe.multipv}, but a loss needs a real search of every move. ` +
      `Label its plan again:\n  ${relabelCommand(manifest)}`,
  );
}

export async function calibrateTemperature(
  folder: string,
  workers: number | undefined,
  context: JobContext,
): Promise<Calibration> {
  const manifest = await readDatasetManifest(folder);
  const source = await openScoredFolder(folder, context);
  if (!hasHumanMoves(manifest))
    throw new InputError(`${folder} lacks played_move or player_elo. ${fromRatedGames(manifest)}`);
  requireAllMoves(folder, manifest);
  const { calibration } = await measureFolder(source, { play: true }, workers, context);
  if (!calibration.positions)
    throw new InputError(`no row of ${folder} has both a played_move and a player_elo. ${fromRatedGames(manifest)}`);
  const warning = shallowWarning(calibration);
  if (warning) context.log.warn(warning);
  if (!manifest.splits.train) context.log.warn('there is no train split, so no temperature can be fitted.');
  return calibration;
}
