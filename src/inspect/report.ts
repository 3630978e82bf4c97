// `report`: one self-contained web page.

import { basename, resolve } from 'node:path';
import type { JobContext } from '../context.js';
import { openScoredFolder } from '../dataset/scored.js';
import { must } from '../errors.js';
import { checkPagePath, writePage } from '../page/page.js';
import { drawRows } from '../random.js';
import type { PolicySettings } from '../recipe/policy.js';
import { plural } from '../text.js';
import { shallowWarning } from './fit-temperature.js';
import { type Band, calibrationObstacle } from './human-loss.js';
import type { Stats } from './stats.js';
import { survey } from './survey.js';
import { figuresOf, type PositionView } from './views.js';

/** All that the page shows. */
export interface ReportPageData {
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

export async function writeReport(folder: string, options: ReportOptions, context: JobContext): Promise<Stats> {
  const { output, positions, seed, workers } = options;
  await checkPagePath(output, 'report');
  const source = await openScoredFolder(folder, context);
  const { manifest, policy } = source;
  const drawn = drawRows(source.rows, positions, `${seed}:report`);
  const modelViews =
    options.model && positions
      ? await (await import('./report-model.js')).predictRows(options.model, source, drawn, workers, context)
      : [];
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
  await writePage(output, 'report', {
    title: basename(resolve(folder)),
    subtitle: [plural(stats.rows, 'row'), plural(stats.games, 'game'), ...origin].join(' · '),
    figures: figuresOf(stats),
    stats,
    policy,
    model: options.model && basename(options.model),
    bands: calibration.bands,
    bandsWarning: shallowWarning(calibration),
    positions: sample.sort((a, b) => a.index - b.index).map(({ position }) => position),
  } satisfies ReportPageData);
  return stats;
}
