// One pass over a scored folder, in flat memory, for `stats`, `report` and `calibrate`.

import type { JobContext } from '../context.js';
import { Scan, shardSlices } from '../dataset/scan.js';
import type { Slice } from '../dataset/scan-thread.js';
import type { ScoredFolder } from '../dataset/scored.js';
import { compiledUrl } from '../io/package.js';
import { type Calibration, CalibrationTally } from './calibration.js';
import { type Stats, StatsTally } from './stats.js';
import type { SampledRow, SurveyScan, Wanted } from './survey-thread.js';

/** What was not wanted comes back as for a folder without rows. */
export async function survey(
  { shards, rows, policy }: ScoredFolder,
  wanted: Wanted,
  workers: number | undefined,
  context: JobContext,
): Promise<{ stats: Stats; calibration: Calibration; sample: SampledRow[] }> {
  const [stats, play] = [new StatsTally(), new CalibrationTally()];
  const sample: SampledRow[] = [];
  function* slices(): Generator<Slice<SurveyScan['shard']>> {
    for (const shard of shards) yield* shardSlices(shard, { split: shard.split, rowsBefore: shard.rowsBefore });
  }
  const settings = { ...wanted, policy };
  const options = { module: compiledUrl('analysis/survey-thread.js'), settings, title: 'Reading', rows, workers };
  try {
    await Scan.run(options, context, async (scan: Scan<SurveyScan>) => {
      for await (const finding of scan.read(slices())) {
        if (finding.labels) stats.merge(finding.labels);
        if (finding.play) play.merge(finding.play);
        sample.push(...finding.sample);
      }
    });
    return { stats: await stats.result(context.signal), calibration: await play.result(context.signal), sample };
  } finally {
    stats.close();
    play.close();
  }
}
