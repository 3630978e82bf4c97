// Rows to and from the vectors of one of our shards. The moves are most of a row, so they have code of their own.

import { codeOfBytes, uciOfCode } from '../chess/move-code.js';
import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { isNull, type Vector } from '../io/vector.js';
import { vectorOf } from '../io/vector-build.js';
import { cellReader, cellsOf } from '../io/vector-read.js';
import type { LabelFields, Row, StandardFields, TeacherMove } from './row.js';
import { MOVE_FIELDS, ROW_COLUMNS, ROW_FIELDS } from './schema.js';

type Readers<Shape> = { [Name in keyof Shape]: (at: number) => Shape[Name] };
type Lists<Shape> = { [Name in keyof Shape]: Shape[Name][] };

/** Gives the one string of each move, where a plain reader would make a new one every time. */
function uciReader(vector: Vector): (at: number) => Cell {
  const [bytes, offsets] = [vector.values as Uint8Array, must(vector.offsets)];
  let readOther: ((at: number) => Cell) | undefined;
  return (at) => {
    const code = codeOfBytes(bytes, offsets[at] as number, offsets[at + 1] as number);
    if (code >= 0) return uciOfCode(code);
    readOther ??= cellReader(vector);
    return readOther(at);
  };
}

function moveReader(vector: Vector): (at: number) => Cell {
  const [ucis, ...others] = must(vector.children);
  const readUci = uciReader(must(ucis));
  const names = Object.keys(MOVE_FIELDS).slice(1);
  const lists = Object.fromEntries(others.map((field, at) => [names[at], cellsOf(field)])) as Lists<TeacherMove>;
  const { rank, score_cp, mate_distance, nodes, depth, seldepth, searched, policy_probability, bound } = lists;
  return (at) =>
    isNull(vector, at)
      ? null
      : ({
          move_uci: readUci(at),
          rank: rank[at],
          score_cp: score_cp[at],
          mate_distance: mate_distance[at],
          nodes: nodes[at],
          depth: depth[at],
          seldepth: seldepth[at],
          searched: searched[at],
          policy_probability: policy_probability[at],
          bound: bound[at],
        } as TeacherMove);
}

function listReader(vector: Vector, readerOf: (items: Vector) => (at: number) => Cell): (at: number) => Cell {
  const [readItem, offsets] = [readerOf(must(vector.children?.[0])), must(vector.offsets)];
  return (row) => {
    if (isNull(vector, row)) return null;
    const items: Cell[] = [];
    for (let at = offsets[row] as number; at < (offsets[row + 1] as number); at++) items.push(readItem(at));
    return items;
  };
}

const ITEM_READERS = new Map([
  ['legal_moves', uciReader],
  ['teacher_moves', moveReader],
  ['principal_variation', uciReader],
]);

/** Makes a row only when it is asked for, so that it is freed while it is young. `columns` are all of a shard's. */
export function rowReader(columns: ReadonlyMap<string, Vector>): (at: number) => Row {
  const read = Object.fromEntries(
    ROW_COLUMNS.map(({ name }) => {
      const [vector, readerOf] = [must(columns.get(name)), ITEM_READERS.get(name)];
      return [name, readerOf ? listReader(vector, readerOf) : cellReader(vector)];
    }),
  ) as Readers<StandardFields>;
  const extras = [...columns.values()].slice(ROW_COLUMNS.length).map(cellReader);
  return (at) => ({
    plan_index: read.plan_index(at),
    fen: read.fen(at),
    split: read.split(at),
    source_game_id: read.source_game_id(at),
    legal_moves: read.legal_moves(at),
    teacher_moves: read.teacher_moves(at),
    best_move: read.best_move(at),
    principal_variation: read.principal_variation(at),
    root_value: read.root_value(at),
    root_wdl: read.root_wdl(at),
    sample_weight: read.sample_weight(at),
    zero_weight_reason: read.zero_weight_reason(at),
    engine_id: read.engine_id(at),
    extras: extras.map((readExtra) => readExtra(at)),
  });
}

const LABEL_NAMES = [
  'legal_moves',
  'teacher_moves',
  'best_move',
  'principal_variation',
  'root_value',
  'root_wdl',
  'sample_weight',
  'zero_weight_reason',
] as const satisfies (keyof LabelFields)[];

/** The vectors of the columns that follow from a label, by name. */
export function labelVectors(labels: readonly LabelFields[]): Map<string, Vector> {
  return new Map(
    LABEL_NAMES.map((name) => [
      name,
      vectorOf(
        ROW_FIELDS[name][0],
        labels.map((label) => label[name]),
      ),
    ]),
  );
}
