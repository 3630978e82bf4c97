// `report`: one self-contained web page. Its script and style are bundled from `web/report/` at build time.

import { readFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { type Band, calibrationObstacle } from '../analysis/calibration.js';
import { measure } from '../analysis/measures.js';
import type { Stats } from '../analysis/stats.js';
import { survey } from '../analysis/survey.js';
import { figuresOf, type ModelView, type PositionView } from '../analysis/views.js';
import type { JobContext } from '../context.js';
import { openScoredFolder, type ScoredFolder } from '../dataset/scored.js';
import { InputError, must } from '../errors.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { assertWritable } from '../io/files.js';
import { compiledUrl } from '../io/package.js';
import { Model } from '../players/model/model.js';
import { drawRows } from '../random.js';
import type { PolicySettings } from '../recipe/policy.js';
import { plural } from '../text.js';
import { shallowWarning } from './calibrate.js';
import { type Case, CaseMaker } from './evaluate/cases.js';
import { checkHistory } from './evaluate/predictors.js';
import { layoutOf, readScoredRows } from './evaluate/target.js';

/** All that the page shows. The page inserts it as text, never as markup. */
export interface PageData {
  title: string;
  subtitle: string;
  figures: [string, string][];
  stats: Stats;
  policy: PolicySettings;
  /** Empty unless `calibrate` would take the dataset. */
  bands: Band[];
  bandsWarning: string | undefined;
  positions: PositionView[];
  /** The name of the model that the positions show. */
  model: string | undefined;
}

export interface ReportOptions {
  output: string;
  positions: number;
  seed: number;
  model?: string | undefined;
  workers?: number | undefined;
}

const NO_NETWORK = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

async function makePage(data: PageData): Promise<string> {
  const [script, style, body] = await Promise.all(
    ['main.js', 'style.css', 'body.html'].map((name) => readFile(compiledUrl(`web/report/${name}`), 'utf8')),
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${NO_NETWORK}">
<title>gen-policy report</title>
<style>${style}</style>
${body}
<script id="data" type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</html>
`;
}

/** What a model makes of the drawn rows. */
async function predictRows(
  path: string,
  source: ScoredFolder,
  drawn: ReadonlySet<number>,
  workers: number | undefined,
  context: JobContext,
): Promise<(ModelView | undefined)[]> {
  const model = await Model.open(path, workers, context);
  async function viewOf({ row, game, reference }: Case): Promise<ModelView | undefined> {
    const [prediction] = game.legalMoves.size ? await model.predict([{ game }]) : [];
    if (!prediction) return undefined;
    const { kl, top_move_agreement } = measure(prediction, reference);
    // By the row's own spelling of each move, as the page has it.
    const policy = must(row.reference).moves.map(({ move_uci: uci }) => [
      uci,
      prediction.policy?.get(must(game.spell(uci))),
    ]);
    return { policy: Object.fromEntries(policy), kl: must(kl), agrees: top_move_agreement === 1 };
  }
  try {
    const layout = layoutOf(source, false, context);
    checkHistory(path, model, layout, context);
    const maker = new CaseMaker(layout, model.history);
    const cases: Case[] = [];
    for await (const rows of readScoredRows(source, maker.columns, drawn))
      cases.push(...rows.map((row) => maker.require(row, 'Correct it, or leave out --model')));
    return await Promise.all(cases.map(viewOf));
  } finally {
    await model.close();
  }
}

export async function writeReport(folder: string, options: ReportOptions, context: JobContext): Promise<Stats> {
  const { output, positions, seed, workers } = options;
  if (!/\.html?$/i.test(output))
    throw new InputError(`a report is a web page, so --output ${output} must end in .html.`);
  assertWritable(dirname(output));
  const source = await openScoredFolder(folder, context);
  const { manifest, policy } = source;
  const drawn = drawRows(source.rows, positions, `${seed}:report`);
  const modelViews =
    options.model && positions ? await predictRows(options.model, source, drawn, workers, context) : [];
  const wanted = { labels: true, play: !calibrationObstacle(source), drawn };
  const { stats, calibration, sample } = await survey(source, wanted, workers, context);
  // Both are in the folder's order.
  for (const [at, model] of modelViews.entries()) must(sample[at]).position.model = model;
  const origin = manifest
    ? [
        ...new Set(manifest.engine_builds.map(({ name }) => name)),
        `MultiPV ${manifest.recipe.multipv}`,
        `temperature ${policy.temperature}`,
      ]
    : [`no gen-policy manifest: the slider assumes scale ${policy.cp_scale} and temperature ${policy.temperature}`];
  const page = await makePage({
    title: basename(resolve(folder)),
    subtitle: [plural(stats.rows, 'row'), plural(stats.games, 'game'), ...origin].join(' · '),
    figures: figuresOf(stats),
    stats,
    policy,
    model: options.model && basename(options.model),
    bands: calibration.bands,
    bandsWarning: shallowWarning(calibration),
    positions: sample.sort((a, b) => a.index - b.index).map(({ position }) => position),
  });
  await makeFolder(dirname(output));
  await writeDurably(output, page);
  return stats;
}
