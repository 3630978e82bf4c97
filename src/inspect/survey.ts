// One pass over a scored folder, in flat memory, for `stats`, `report` and `calibrate`.

import type { JobContext } from '../context.js';
import { Scan, shardSlices } from '../dataset/scan.js';
import type { Slice } from '../dataset/scan-thread.js';
import type { ScoredFolder } from '../dataset/scored.js';
import { scoredSelection } from '../dataset/scored-batch.js';
import { compiledUrl } from '../io/package.js';
import { type Calibration, CalibrationTally } from './human-loss.js';
import type { OverlapTally } from './overlap.js';
import { type Stats, StatsTally } from './stats.js';
import type { SampledRow, SurveyScan } from './survey-thread.js';

/** What to measure. */
export interface Wanted {
  labels?: boolean;
  play?: boolean;
  /** Gets the key of every row's position. */
  overlap?: OverlapTally | undefined;
  /** The rows of the sample, by their numbers in the folder. */
  drawn?: ReadonlySet<number>;
}

/** What was not wanted comes back as for a folder without rows. */
export async function survey(
  { shards, rows, policy, manifest }: ScoredFolder,
  { labels = false, play: withPlay = false, overlap, drawn }: Wanted,
  workers: number | undefined,
  context: JobContext,
): Promise<{ stats: Stats; calibration: Calibration; sample: SampledRow[] }> {
  const [stats, play] = [new StatsTally(), new CalibrationTally()];
  const sample: SampledRow[] = [];
  function* slices(): Generator<Slice<SurveyScan['shard']>> {
    for (const file of shards) {
      const { split, rowsBefore } = file;
      for (const slice of shardSlices(file, undefined)) {
        const own = new Set<number>();
        const end = slice.firstRow + slice.to - slice.from;
        for (let row = slice.firstRow; drawn && row < end; row++) if (drawn.has(rowsBefore + row)) own.add(row);
        yield { ...slice, shard: { split, rowsBefore, drawn: own } };
      }
    }
  }
  const selection = scoredSelection({ play: withPlay, bounds: Boolean(drawn), ranks: !manifest });
  const origins = overlap
    ? shards.flatMap(({ columns }) => columns.map(({ name }) => name)).filter((name) => /^(site|player)$/i.test(name))
    : [];
  const settings = {
    labels,
    play: withPlay,
    policy,
    selection: { ...selection, columns: [...selection.columns, ...new Set(origins)] },
    keys: overlap && { isNormalised: manifest !== undefined },
  };
  const options = { module: compiledUrl('inspect/survey-thread.js'), settings, title: 'Reading', rows, workers };
  try {
    await Scan.run(options, context, async (scan: Scan<SurveyScan>) => {
      for await (const result of scan.read(slices())) {
        if (result.labels) stats.merge(result.labels);
        if (result.play) play.merge(result.play);
        if (result.keys) overlap?.merge(result.keys);
        sample.push(...result.sample);
      }
    });
    return { stats: await stats.result(context.signal), calibration: await play.result(context.signal), sample };
  } finally {
    stats.close();
    play.close();
  }
}
