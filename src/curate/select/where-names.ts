// What a name in `--where` stands for: a column, a field of one, or a figure that follows from the moves.

import { MoveColumns } from '../../dataset/move-columns.js';
import { must } from '../../errors.js';
import type { Cell, Column, ColumnType } from '../../io/columns.js';
import type { Vector } from '../../io/vector.js';
import { valuesOf } from '../../io/vector-read.js';

/** `null` is the kind of what is always missing, and goes with any other. */
export type ValueKind = 'number' | 'text' | 'boolean' | 'null' | 'struct' | { listOf: ValueKind };

export interface WhereName {
  kind: ValueKind;
  /** The column that must be read for it. */
  column: string;
  isDerived: boolean;
  read(columns: ReadonlyMap<string, Vector>): Cell[];
}

/** The fields of `teacher_moves` that the derived names need. */
export const DERIVED_FROM = ['policy_probability', 'mate_distance'];

type Figure = (moves: MoveColumns, row: number) => Cell;

const matesOf = (moves: MoveColumns, row: number): Float64Array =>
  moves.field('mate_distance').subarray(moves.start(row), moves.end(row));

/** A row without moves has no policy. */
function ofPolicy(figure: Figure): Figure {
  return (moves, row) => (moves.end(row) > moves.start(row) ? figure(moves, row) : null);
}

const DERIVED: Record<string, [ValueKind, Figure]> = {
  entropy: ['number', ofPolicy((moves, row) => moves.entropy(row))],
  top_probability: ['number', ofPolicy((moves, row) => must(moves.field('policy_probability')[moves.top(row)]))],
  has_mate: ['boolean', (moves, row) => matesOf(moves, row).some((mate) => mate > 0)],
  has_mate_score: ['boolean', (moves, row) => matesOf(moves, row).some(Boolean)],
};

function kindOf(type: ColumnType): ValueKind {
  if (type.kind === 'list') return { listOf: kindOf(type.item) };
  if (type.kind === 'null' || type.kind === 'struct') return type.kind;
  if (type.kind === 'bool') return 'boolean';
  return ['string', 'binary', 'date', 'timestamp'].includes(type.kind) ? 'text' : 'number';
}

const DAY_MS = 86_400_000;
const isoText = (ms: number): string | null => new Date(ms).toJSON();

/** As people write the value: a cell holds dates as numbers. */
function readable(type: ColumnType, cell: Cell): Cell {
  if (cell === null) return null;
  if (type.kind === 'list') return (cell as Cell[]).map((item) => readable(type.item, item));
  if (type.kind === 'date') return isoText(Number(cell) * (type.bits === 32 ? DAY_MS : 1))?.slice(0, 10) ?? null;
  if (type.kind === 'timestamp') return isoText(Number(cell) / 1000 ** (type.unit - 1));
  if (typeof cell !== 'string' || kindOf(type) !== 'number') return cell;
  return cell === 'NaN' ? null : Number(cell);
}

function* namesIn(column: string, type: ColumnType, path: string[]): Generator<[string, WhereName]> {
  const inner = (cell: Cell): Cell =>
    path.reduce<Cell>((outer, field) => (outer as Record<string, Cell> | null)?.[field] ?? null, cell);
  const read: WhereName['read'] = (columns) =>
    valuesOf(must(columns.get(column))).map((cell) => readable(type, inner(cell)));
  yield [[column, ...path].join('.'), { kind: kindOf(type), column, isDerived: false, read }];
  for (const field of type.kind === 'struct' ? type.fields : [])
    yield* namesIn(column, field.type, [...path, field.name]);
}

/** A column hides a derived figure of the same name. */
export function whereNames(columns: readonly Column[]): Map<string, WhereName> {
  const names = new Map(columns.flatMap(({ name, type }) => [...namesIn(name, type, [])]));
  for (const [name, [kind, figure]] of Object.entries(DERIVED)) {
    const read: WhereName['read'] = (vectors) => {
      const moves = new MoveColumns(must(vectors.get('teacher_moves')));
      return Array.from({ length: moves.lists.length }, (_, row) => figure(moves, row));
    };
    if (!names.has(name)) names.set(name, { kind, column: 'teacher_moves', isDerived: true, read });
  }
  return names;
}
