// Rows to and from the vectors of one of our shards.

import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import type { Vector } from '../io/vector.js';
import { vectorOf } from '../io/vector-build.js';
import { cellsOf } from '../io/vector-read.js';
import { MoveReader, movesVector, uciList, ucisVector } from './move-vectors.js';
import type { LabelFields, Row, StandardFields } from './row.js';
import { ROW_COLUMNS, ROW_FIELDS } from './schema.js';

const MOVE_LISTS = ['legal_moves', 'teacher_moves', 'principal_variation'] as const;

type Others = Omit<StandardFields, (typeof MOVE_LISTS)[number]>;

/** Makes a row's moves only when it is asked for, so that they are freed while they are young. */
export class RowReader {
  private readonly legalMoves: Vector;
  private readonly moves: MoveReader;
  private readonly lines: Vector;
  private readonly cells: { [Name in keyof Others]: Others[Name][] };
  private readonly extras: Cell[][];

  /** `columns` are all of a shard's. */
  constructor(columns: ReadonlyMap<string, Vector>) {
    this.legalMoves = must(columns.get('legal_moves'));
    this.moves = new MoveReader(must(columns.get('teacher_moves')));
    this.lines = must(columns.get('principal_variation'));
    const others = ROW_COLUMNS.filter(({ name }) => !(MOVE_LISTS as readonly string[]).includes(name));
    this.cells = Object.fromEntries(
      others.map(({ name }) => [name, cellsOf(must(columns.get(name)))]),
    ) as RowReader['cells'];
    this.extras = [...columns.values()].slice(ROW_COLUMNS.length).map(cellsOf);
  }

  /** A damaged row may hold nulls that its type does not allow. `rowFaults` finds them. */
  row(at: number): Row {
    const { cells } = this;
    return {
      plan_index: cells.plan_index[at],
      fen: cells.fen[at],
      split: cells.split[at],
      source_game_id: cells.source_game_id[at],
      legal_moves: uciList(this.legalMoves, at),
      teacher_moves: this.moves.list(at),
      best_move: cells.best_move[at],
      principal_variation: uciList(this.lines, at),
      root_value: cells.root_value[at],
      root_wdl: cells.root_wdl[at],
      sample_weight: cells.sample_weight[at],
      zero_weight_reason: cells.zero_weight_reason[at],
      engine_id: cells.engine_id[at],
      extras: this.extras.map((column) => column[at]),
    } as Row;
  }
}

/** The vectors of the columns that follow from a label. */
export function labelVectors(labels: readonly LabelFields[]): Record<keyof LabelFields, Vector> {
  const cellsFor = <Name extends keyof LabelFields>(name: Name): LabelFields[Name][] =>
    labels.map((label) => label[name]);
  const plain = (name: keyof LabelFields): Vector => vectorOf(ROW_FIELDS[name][0], cellsFor(name));
  return {
    legal_moves: ucisVector(cellsFor('legal_moves')),
    teacher_moves: movesVector(cellsFor('teacher_moves')),
    best_move: plain('best_move'),
    principal_variation: ucisVector(cellsFor('principal_variation')),
    root_value: plain('root_value'),
    root_wdl: plain('root_wdl'),
    sample_weight: plain('sample_weight'),
    zero_weight_reason: plain('zero_weight_reason'),
  };
}
