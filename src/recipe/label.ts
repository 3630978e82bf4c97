import type { ZeroWeightReason } from '../chess/rules.js';
import type { Score } from '../chess/score.js';

export type Bound = 'lower' | 'upper';

/** Per mille, for the side to move. */
export type Wdl = { win: number; draw: number; loss: number };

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

/** What a label depends on, apart from the recipe and the engine. */
export interface LabelRequest {
  fen: string;
  /** A move that must get a real search. */
  played?: string;
  /** The plan asks for this position again, so its label is worth keeping. */
  repeats?: boolean;
}
