// A thread of `stats`, `report` and `calibrate`: measures each batch by itself.

import type { TeacherMove } from '../dataset/row.js';
import { serveScan } from '../dataset/scan-thread.js';
import type { ScoredShard } from '../dataset/scored.js';
import { type ScoredBatch, scoredBatch } from '../dataset/scored-batch.js';
import { must } from '../errors.js';
import type { Selection } from '../io/parquet-groups.js';
import { valueAt } from '../io/vector-read.js';
import type { PolicySettings } from '../recipe/policy.js';
import { measurePlay, type PlayResult } from './human-loss.js';
import { findKeys, type KeyResult, type KeySettings } from './overlap.js';
import { measureLabels, type StatsResult } from './stats.js';
import { type PositionView, viewMoves } from './views.js';

export interface SampledRow {
  index: number;
  position: PositionView;
}

export interface SurveyScan {
  settings: {
    labels: boolean;
    play: boolean;
    policy: PolicySettings;
    selection: Selection;
    keys: KeySettings | undefined;
  };
  /** `drawn` has the rows to show, by their numbers within the shard. */
  shard: Pick<ScoredShard, 'split' | 'rowsBefore'> & { drawn: ReadonlySet<number> };
  result: {
    labels: StatsResult | undefined;
    play: PlayResult | undefined;
    keys: KeyResult | undefined;
    sample: SampledRow[];
  };
}

function viewRow({ fen, index, split, game, phase, zeroWeight, moves }: ScoredBatch, at: number): SampledRow {
  const caption = [
    `Row ${index[at]}`,
    split[at],
    phase[at],
    `game ${game[at]}`,
    zeroWeight[at] && `weight 0: ${zeroWeight[at]}`,
  ]
    .filter(Boolean)
    .join(' · ');
  const own = (valueAt(moves.lists, at) ?? []) as TeacherMove[];
  return { index: must(index[at]), position: { fen: must(fen[at]), caption, moves: viewMoves(must(fen[at]), own) } };
}

serveScan<SurveyScan>(({ labels, play, policy, selection, keys }) => ({
  selection,
  work(stored, shard) {
    const batch = scoredBatch(stored, shard);
    const drawn = Array.from(shard.drawn, (row) => row - stored.firstRow).filter((at) => at >= 0 && at < batch.length);
    return {
      labels: labels ? measureLabels(batch) : undefined,
      play: play ? measurePlay(batch, policy) : undefined,
      keys: keys && findKeys(stored, batch, keys),
      sample: drawn.map((at) => viewRow(batch, at)),
    };
  },
}));
