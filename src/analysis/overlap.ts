// `stats --overlap`: counts the rows that `--exclude` would drop.

import { parsePosition } from '../chess/position.js';
import { positionKey } from '../chess/position-key.js';
import { compareSplits } from '../chess/splits.js';
import type { ScoredBatch } from '../dataset/scored-batch.js';
import { bump } from '../dataset/tally.js';
import { NumberSet } from '../io/number-set.js';

export interface Overlap {
  rows: number;
  /** Of all rows. */
  share: number;
  /** Rows in each split, also where there are none. */
  splits: Record<string, number>;
  /** The distinct positions that were compared with, and those of them that the dataset has. */
  positions: number;
  positions_found: number;
}

export interface KeySettings {
  /** Another tool may name an en passant square that cannot be taken. */
  isNormalised: boolean;
}

export interface KeyFinding {
  keys: Float64Array;
  split: string[];
}

function normalised(fen: string): string {
  const position = parsePosition(fen, false);
  return position.ok ? position.value.fen : fen;
}

export function findKeys({ fen, split }: ScoredBatch, { isNormalised }: KeySettings): KeyFinding {
  return { keys: Float64Array.from(isNormalised ? fen : fen.map(normalised), positionKey), split };
}

export class OverlapTally {
  private readonly found = new NumberSet();
  private readonly splits = new Map<string, number>();
  private allRows = 0;

  constructor(private readonly positions: NumberSet) {}

  merge({ keys, split }: KeyFinding): void {
    this.allRows += keys.length;
    for (const [at, key] of keys.entries()) {
      const isShared = this.positions.has(key);
      bump(this.splits, split[at], isShared ? 1 : 0);
      if (isShared) this.found.add(key);
    }
  }

  result(): Overlap {
    const rows = [...this.splits.values()].reduce((sum, count) => sum + count, 0);
    return {
      rows,
      share: rows / (this.allRows || 1),
      splits: Object.fromEntries([...this.splits].sort((a, b) => compareSplits(a[0], b[0]))),
      positions: this.positions.size,
      positions_found: this.found.size,
    };
  }
}
