import type { ZeroWeightReason } from '../chess/rules.js';
import type { Bound, Score, Wdl } from '../chess/score.js';

export interface ScoredMove {
  uci: string;
  score: Score;
}

export interface SearchedMove extends ScoredMove {
  nodes: number;
  depth: number;
  seldepth: number;
  bound: Bound | null;
}

/** All that the engine and the rules say about a position. The policy follows from it without an engine. */
export interface Label {
  /** In rank order. */
  searched: SearchedMove[];
  unsearched: ScoredMove[];
  pv: string[];
  wdl: Wdl | null;
  zeroWeight: ZeroWeightReason | null;
}
