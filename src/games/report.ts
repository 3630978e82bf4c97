// What became of the games of all sources, as `--json` gives it.

import type { Explanation } from './explain.js';

export interface GameLocation {
  file: string;
  line: number | null;
  row: number | null;
}

export type Example = GameLocation & Omit<Explanation, 'line'>;

export interface GameReport {
  games_read: number;
  games_kept: number;
  games_rejected: Record<string, number>;
  /** The first game that was left out for each reason. */
  rejected_examples: Record<string, Example>;
}

export const describeLocation = ({ file, line, row }: GameLocation): string =>
  `${file}, ${line === null ? `row ${row}` : `line ${line}`}`;
