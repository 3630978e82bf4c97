// One pass over a scored folder, in flat memory, for `stats`, `report` and `calibrate`. thread.ts measures each batch.

import type { JobContext } from '../context.js';
import { scanShards, shardSlices } from '../dataset/scan.js';
import { type ScoredFolder, scoredSelection } from '../dataset/scored-folder.js';
import { type Calibration, CalibrationTally } from './human-loss.js';
import type { OverlapTally } from './overlap.js';
import { type Stats, StatsTally } from './stats.js';
import type { MeasureScan } from './thread.js';
import type { PositionView } from './views.js';

interface Wanted {
  labels?: boolean;
  play?: boolean;
  /** Gets the key of every row's position. */
  overlap?: OverlapTally | undefined;
  /** The rows to show, by their numbers in the folder. */
  drawn?: ReadonlySet<number>;
}

/** What was not asked for comes back as for a folder without rows. */
export async function measureFolder(
  { shards, rows, policy, manifest }: ScoredFolder,
  { labels = false, play = false, overlap, drawn }: Wanted,
  workers: number | undefined,
  context: JobContext,
): Promise<{ stats: Stats; calibration: Calibration; sample: PositionView[] }> {
  const selection = scoredSelection({ play, bounds: Boolean(drawn), ranks: !manifest });
  const names = new Set(shards.flatMap(({ columns }) => columns.map(({ name }) => name)));
  const origins = [...names].filter((name) => overlap && /^(site|player)$/i.test(name));
  const settings = {
    selection: { ...selection, columns: [...selection.columns, ...origins] },
    labels,
    play: play ? policy : undefined,
    keys: overlap && { isNormalised: manifest !== undefined },
    drawn,
  };
  const options = { module: 'inspect/thread.js', settings, title: 'Reading', rows, workers };
  const slices = shards.flatMap((file) => shardSlices(file, { split: file.split, rowsBefore: file.rowsBefore }));
  const [stats, humans] = [new StatsTally(), new CalibrationTally()];
  const sample: PositionView[] = [];
  try {
    for await (const result of scanShards<MeasureScan>(options, slices, context)) {
      if (result.labels) stats.merge(result.labels);
      if (result.play) humans.merge(result.play);
      if (result.keys) overlap?.merge(result.keys);
      sample.push(...result.sample);
    }
    return { stats: await stats.result(context.signal), calibration: await humans.result(context.signal), sample };
  } finally {
    stats.close();
    humans.close();
  }
}
