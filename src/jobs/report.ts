import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { type Band, CalibrationTally, calibrationObstacle } from '../analysis/calibration.js';
import { figuresOf } from '../analysis/figures.js';
import { type MoveView, viewMoves } from '../analysis/move-view.js';
import { collectStats, type Stats } from '../analysis/stats.js';
import type { JobContext } from '../context.js';
import { openScoredFolder, type ScoredRow } from '../dataset/scored.js';
import { InputError } from '../errors.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { assertWritable } from '../io/files.js';
import { compiledUrl } from '../io/package.js';
import { seededRandom } from '../random.js';
import { type PolicySettings, policySettingsOf } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';
import { plural } from '../text.js';
import { shallowWarning } from './calibrate.js';
import { BODY, STYLE } from './markup.js';

/** All that the page shows. The page puts it in as text only. */
export interface PageData {
  title: string;
  subtitle: string;
  figures: [string, string][];
  stats: Stats;
  policy: PolicySettings;
  /** Empty unless `calibrate` would take the dataset. */
  bands: Band[];
  bandsWarning: string | undefined;
  positions: { fen: string; caption: string; moves: MoveView[] }[];
}

export interface ReportOptions {
  output: string;
  positions: number;
  seed: number;
}

const NO_NETWORK = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:";

const packageFile = (name: string, file: string): Promise<string> =>
  readFile(join(dirname(createRequire(import.meta.url).resolve(name)), file), 'utf8');

const dataUrl = (script: string): string => `data:text/javascript;base64,${Buffer.from(script).toString('base64')}`;

async function makePage(data: PageData): Promise<string> {
  const board = '@lichess-org/chessground';
  const boardStyles = await Promise.all(
    ['base', 'brown', 'cburnett'].map((name) => packageFile(board, `../assets/chessground.${name}.css`)),
  );
  const modules = {
    [board]: await packageFile(board, 'chessground.min.js'),
    '../recipe/policy.js': await readFile(compiledUrl('recipe/policy.js'), 'utf8'),
  };
  let script = await readFile(compiledUrl('web/report/main.js'), 'utf8');
  for (const [name, source] of Object.entries(modules)) script = script.replace(`'${name}'`, `'${dataUrl(source)}'`);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${NO_NETWORK}">
<title>gen-policy report</title>
<style>${boardStyles.join('\n')}${STYLE}</style>
${BODY}
<script id="data" type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script src="${dataUrl(await packageFile('chart.js', 'chart.umd.min.js'))}"></script>
<script type="module">${script}</script>
</html>
`;
}

function viewRow({ fen, index, split, game, phase, zeroWeight, moves }: ScoredRow): PageData['positions'][number] {
  const caption = [`Row ${index}`, split, phase, `game ${game}`, zeroWeight && `weight 0: ${zeroWeight}`]
    .filter(Boolean)
    .join(' · ');
  return { fen, caption, moves: viewMoves(fen, moves) };
}

export async function writeReport(
  folder: string,
  { output, positions, seed }: ReportOptions,
  context: JobContext,
): Promise<Stats> {
  if (!/\.html?$/i.test(output))
    throw new InputError(`a report is a web page, so --output ${output} must end in .html.`);
  assertWritable(dirname(output));
  const source = await openScoredFolder(folder);
  const random = seededRandom(`${seed}:report`);
  const sample: ScoredRow[] = [];
  let unseen = source.rows;
  const { manifest } = source;
  const policy = policySettingsOf(manifest?.recipe ?? DEFAULT_RECIPE);
  const humanPlay = calibrationObstacle(source) ? undefined : new CalibrationTally(policy);
  const [stats, calibration] = await collectStats(source, context, (row) => {
    if (random() * unseen-- < positions - sample.length) sample.push(row);
    humanPlay?.add(row);
  })
    .then(async (stats) => [stats, await humanPlay?.result(context.signal)] as const)
    .finally(() => humanPlay?.close());
  const origin = manifest
    ? [
        ...new Set(manifest.engine_builds.map(({ name }) => name)),
        `MultiPV ${manifest.recipe.multipv}`,
        `temperature ${policy.temperature}`,
      ]
    : ['no gen-policy manifest: the slider assumes the published formula'];
  const page = await makePage({
    title: basename(resolve(folder)),
    subtitle: [plural(stats.rows, 'row'), plural(stats.games, 'game'), ...origin].join(' · '),
    figures: figuresOf(stats),
    stats,
    policy,
    bands: calibration?.bands ?? [],
    bandsWarning: calibration && shallowWarning(calibration),
    positions: sample.sort((a, b) => a.index - b.index).map(viewRow),
  });
  await makeFolder(dirname(output));
  await writeDurably(output, page);
  return stats;
}
