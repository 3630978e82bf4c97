// The value of each field of a row, and the way back from a row to its label.

import { sortedMoves } from '../chess/moves.js';
import type { Score } from '../chess/score.js';
import { must } from '../errors.js';
import type { Cell } from '../io/table/columns.js';
import type { Build } from '../recipe/build.js';
import { type Label, type PackedLabel, type ScoredMove, unpackLabel } from '../recipe/label.js';
import { policyOf, qValue } from '../recipe/policy.js';
import type { Recipe } from '../recipe/recipe.js';
import type { LABEL_FIELDS, MOVE_FIELDS, ROW_FIELDS, ShapeOf } from './schema.js';

/** A valid row of a plan, with its split settled. */
export interface PlanRow {
  index: number;
  fen: string;
  split: string;
  game: string;
  /** The columns that pass through. */
  extras: Cell[];
}

export type TeacherMove = ShapeOf<typeof MOVE_FIELDS>;
export type LabelFields = ShapeOf<typeof LABEL_FIELDS>;
type StandardFields = ShapeOf<typeof ROW_FIELDS>;

export type Row = StandardFields & { extras: Cell[] };

export interface LabelledRow {
  row: PlanRow;
  label: PackedLabel;
  build: Build;
}

/** A row as it is stored: the plan's other columns are there by name. */
export type DatasetRow = StandardFields & Record<string, Cell>;

export function withNamedExtras({ extras, ...fields }: Row, extraColumns: readonly { name: string }[]): DatasetRow {
  const row: DatasetRow = fields;
  for (const [column, { name }] of extraColumns.entries()) {
    // Defined, not assigned, since a column may be named `__proto__`.
    const value = extras[column] ?? null;
    Object.defineProperty(row, name, { value, enumerable: true, writable: true, configurable: true });
  }
  return row;
}

export function scoreOf({ score_cp, mate_distance }: Pick<TeacherMove, 'score_cp' | 'mate_distance'>): Score {
  return mate_distance ? { mate: mate_distance } : { cp: must(score_cp) };
}

export interface RankedMove extends ScoredMove {
  searched: boolean;
}

/**
 * The searched moves as they come, and then the others by falling q, ties by UCI.
 * Sorting by insertion is the quickest for so few, and stored moves are in order already.
 */
export function inRankOrder<Move extends RankedMove>(moves: readonly Move[], cpScale: number): Move[] {
  const ranked: Move[] = [];
  const values: number[] = [];
  for (const move of moves) {
    const q = move.searched ? Infinity : qValue(move.score, cpScale);
    let at = ranked.length;
    for (; at > 0; at--) {
      const above = ranked[at - 1] as Move;
      const qAbove = values[at - 1] as number;
      if (above.searched || qAbove > q || (qAbove === q && above.uci <= move.uci)) break;
      ranked[at] = above;
      values[at] = qAbove;
    }
    ranked[at] = move;
    values[at] = q;
  }
  return ranked;
}

const UNSEARCHED = { nodes: 0, depth: 0, seldepth: 0, bound: null };

export function teacherMoves({ searched, unsearched }: Label, recipe: Recipe): TeacherMove[] {
  const all: RankedMove[] = [];
  for (const { uci, score } of searched) all.push({ uci, score, searched: true });
  for (const { uci, score } of unsearched) all.push({ uci, score, searched: false });
  const ranked = inRankOrder(all, recipe.cp_scale);
  const policy = policyOf(ranked, recipe);
  return ranked.map(({ uci, score }, at) => {
    const { nodes, depth, seldepth, bound } = searched[at] ?? UNSEARCHED;
    return {
      move_uci: uci,
      rank: at + 1,
      score_cp: 'cp' in score ? score.cp : null,
      mate_distance: 'mate' in score ? score.mate : null,
      nodes,
      depth,
      seldepth,
      searched: at < searched.length,
      policy_probability: policy[at] as number,
      bound,
    };
  });
}

export const rootValue = (best: Score | undefined, { cp_scale }: Recipe): number | null =>
  best ? Math.fround(qValue(best, cp_scale)) : null;

export function labelFields(label: Label, recipe: Recipe): LabelFields {
  const moves = teacherMoves(label, recipe);
  const [best] = moves;
  return {
    // The unsearched moves come in this order already, so the sort has little to do.
    legal_moves: sortedMoves([...label.unsearched, ...label.searched].map((move) => move.uci)),
    teacher_moves: moves,
    best_move: best?.move_uci ?? null,
    principal_variation: label.pv,
    root_value: rootValue(best && scoreOf(best), recipe),
    root_wdl: label.wdl,
    sample_weight: label.zeroWeight ? 0 : 1,
    zero_weight_reason: label.zeroWeight,
  };
}

export function rowOf({ row, label, build }: LabelledRow, recipe: Recipe): Row {
  // A spread would take several times as long.
  return Object.assign(labelFields(unpackLabel(label), recipe), {
    plan_index: row.index,
    fen: row.fen,
    split: row.split,
    source_game_id: row.game,
    engine_id: build.engine_id,
    extras: row.extras,
  });
}

/** The label that a stored row was made from. */
export function labelOf(row: LabelFields): Label {
  const label: Label = {
    searched: [],
    unsearched: [],
    pv: row.principal_variation,
    wdl: row.root_wdl,
    zeroWeight: row.zero_weight_reason,
  };
  for (const move of row.teacher_moves) {
    const { move_uci: uci, nodes, depth, seldepth, bound } = move;
    if (move.searched) label.searched.push({ uci, score: scoreOf(move), nodes, depth, seldepth, bound });
    else label.unsearched.push({ uci, score: scoreOf(move) });
  }
  return label;
}

/** The first of the moves with the highest probability. */
export function topMove<Move extends { policy_probability: number }>(moves: readonly Move[]): Move | undefined {
  let top = moves[0];
  for (const move of moves) if (top && move.policy_probability > top.policy_probability) top = move;
  return top;
}
