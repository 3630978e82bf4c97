// A trainer's own format has one record for each position, with no nulls and no weights.

import type { Score } from '../../chess/score.js';
import type { DatasetRow } from '../../dataset/row.js';
import type { Result } from '../../errors.js';

/** A row that has a record. */
export interface Example {
  row: DatasetRow;
  best: { uci: string; score: Score };
  /** For the side to move: 1, 0 or -1, or null if it is unknown. */
  outcome: number | null;
  chess960: boolean;
}

export interface RecordFormat<Packed> {
  ending: string;
  title: string;
  hasPolicy: boolean;
  /** Why it cannot hold Chess960, if it cannot. */
  noChess960?: string;
  /** What stands for an unknown result, and how to train on such rows. */
  unknownResult: string;
  /** Only if it holds the engine's WDL: what stands for a missing one. */
  unknownWdl?: string;
  /** The same for the earlier positions. */
  unknownHistory?: string;
  /** For the card and the command's last lines. `folders` has that of each split. */
  loading(folders: Map<string, string>): string[];
  /** For the card: what a record holds. */
  fields: string[][];
  /** By default a file holds a whole shard of the source. */
  fileRows?(allRows: number): number;
  /** A record as it travels to the thread that writes it. */
  pack(example: Example): Result<Packed>;
  /** The contents of one file. */
  encode(records: AsyncIterable<Packed[]>): AsyncIterable<string | Uint8Array>;
}

/** The reasons for which a row has no record. The last three apply with `--skip-tactics`. */
export const LEFT_OUT = {
  no_moves: 'has no moves, as at mate or stalemate',
  zero_weight: 'has the weight 0 for no reason that its position shows',
  in_check: 'is in check',
  mate_score: 'has a mate as its score',
  capture: 'has a capture as its best move',
};
