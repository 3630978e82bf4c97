import type { Cell } from './io/columns.js';

/** A valid row of a plan, with its split settled. */
export interface PlanRow {
  index: number;
  fen: string;
  split: string;
  game: string;
  /** The columns that pass through. */
  extras: Cell[];
}

/** One line of `rejected.jsonl`. */
export interface Rejection {
  plan_index: number;
  /** In a text plan, from 1. */
  line?: number | undefined;
  input: string;
  reason: string;
}

/** Plan rows from `first` up to, but not including, `end`. */
export interface RowRange {
  first: number;
  end: number;
}

/** The columns that labelling writes. A plan's own are replaced, so that a dataset can serve as a plan. */
export const LABEL_COLUMN_NAMES = [
  'plan_index',
  'legal_moves',
  'teacher_moves',
  'best_move',
  'principal_variation',
  'root_value',
  'root_wdl',
  'sample_weight',
  'zero_weight_reason',
  'engine_id',
] as const;
