// A thread of `stats`, `report` and `calibrate`: measures each batch by itself.

import type { TeacherMove } from '../dataset/row.js';
import { serveScan } from '../dataset/scan-thread.js';
import type { ScoredShard } from '../dataset/scored.js';
import { type ScoredBatch, scoredBatch, scoredSelection } from '../dataset/scored-batch.js';
import { must } from '../errors.js';
import { cellOf } from '../io/vector-read.js';
import type { PolicySettings } from '../recipe/policy.js';
import { measurePlay, type PlayFinding } from './calibration.js';
import { measureLabels, type StatsFinding } from './stats.js';
import { type PositionView, viewMoves } from './views.js';

/** What to measure. */
export interface Wanted {
  labels?: boolean;
  play?: boolean;
  /** The rows to show, by their numbers within the folder. */
  drawn?: ReadonlySet<number>;
}

export interface SampledRow {
  index: number;
  position: PositionView;
}

export interface SurveyScan {
  settings: Wanted & { policy: PolicySettings };
  shard: Pick<ScoredShard, 'split' | 'rowsBefore'>;
  finding: { labels: StatsFinding | undefined; play: PlayFinding | undefined; sample: SampledRow[] };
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
  const own = (cellOf(moves.lists, at) ?? []) as TeacherMove[];
  return { index: must(index[at]), position: { fen: must(fen[at]), caption, moves: viewMoves(must(fen[at]), own) } };
}

serveScan<SurveyScan>(({ labels, play = false, drawn, policy }) => ({
  selection: scoredSelection(play),
  work(stored, shard) {
    const batch = scoredBatch(stored, shard);
    return {
      labels: labels ? measureLabels(batch) : undefined,
      play: play ? measurePlay(batch, policy) : undefined,
      sample: drawn ? batch.index.flatMap((_, at) => (drawn.has(batch.firstRow + at) ? viewRow(batch, at) : [])) : [],
    };
  },
}));
