// `report`: one self-contained web page.

import { basename, resolve } from 'node:path';
import type { JobContext } from '../context.js';
import { openScoredFolder } from '../dataset/scored-folder.js';
import { must } from '../errors.js';
import { checkPagePath, writePage } from '../page/page.js';
import { drawRows } from '../random.js';
import { plural } from '../text.js';
import { hasHumanMoves, shallowWarning } from './fit-temperature.js';
import { measureFolder } from './scan-folder.js';
import type { Stats } from './stats.js';
import { figuresOf } from './views.js';

export type ReportPageData = Awaited<ReturnType<typeof reportData>>;

export interface ReportOptions {
  output: string;
  positions: number;
  seed: number;
  model?: string | undefined;
  split?: string | undefined;
  workers?: number | undefined;
}

async function reportData(folder: string, options: ReportOptions, context: JobContext) {
  const { positions, seed, model, workers } = options;
  const source = await openScoredFolder(folder, context);
  const { manifest, policy } = source;
  const sampled = drawRows(source.rows, positions, `${seed}:report`);
  const predicted =
    model && positions
      ? await (await import('./report-model.js')).predictRows(model, source, sampled, options, context)
      : undefined;
  const drawn = new Set([...sampled, ...(predicted?.views.keys() ?? [])]);
  const play = manifest?.recipe.multipv === 'all' && hasHumanMoves(source);
  const { stats, calibration, sample } = await measureFolder(source, { labels: true, play, drawn }, workers, context);
  // Both are in the folder's order.
  for (const [at, place] of [...drawn].sort((a, b) => a - b).entries())
    Object.assign(must(sample[at]), { model: predicted?.views.get(place), isSampled: sampled.has(place) });
  const engines = new Set(manifest?.engine_builds.map(({ name }) => name));
  const origin = manifest
    ? [...engines, `MultiPV ${manifest.recipe.multipv}`, `temperature ${policy.temperature}`]
    : [`another tool's labels: the slider assumes scale ${policy.cp_scale} and temperature ${policy.temperature}`];
  return {
    title: basename(resolve(folder)),
    subtitle: [plural(stats.rows, 'row'), plural(stats.games, 'game'), ...origin].join(' · '),
    figures: figuresOf(stats),
    stats,
    policy,
    model: model && basename(model),
    /** Where the largest disagreements were looked for. */
    split: predicted?.split,
    /** Empty unless `calibrate` would take the dataset. */
    bands: calibration.bands,
    bandsWarning: shallowWarning(calibration),
    positions: sample.sort((a, b) => a.index - b.index),
  };
}

export async function writeReport(folder: string, options: ReportOptions, context: JobContext): Promise<Stats> {
  await checkPagePath(options.output, 'report');
  const data = await reportData(folder, options, context);
  await writePage(options.output, 'report', data);
  return data.stats;
}
