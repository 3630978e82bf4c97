// Lists of moves to and from the vectors of one of our shards. They are most of a row, so they have code of their own.

import { codeOfBytes, uciOfCode } from '../chess/move-code.js';
import { must } from '../errors.js';
import { type Cell, type ColumnType, floatCell, listOf, STRING } from '../io/columns.js';
import {
  bitAt,
  fieldOf,
  isNull,
  itemsOf,
  newBits,
  setBit,
  type Values,
  type Vector,
  vectorFrom,
} from '../io/vector.js';
import { cellsOf, valueAt } from '../io/vector-read.js';
import type { TeacherMove } from './row.js';
import { MOVE_FIELDS, MOVE_TYPE } from './schema.js';

/** Neither a move in UCI nor a bound is longer. */
const MOST_LETTERS = 5;

/** Gives the one string of each move, where a plain reader would make a new one every time. */
export function uciAt(vector: Vector, at: number): Cell {
  const { type, offsets, values } = vector;
  const isText = type.kind === 'string' && offsets && !isNull(vector, at);
  const code = isText ? codeOfBytes(values as Uint8Array, offsets[at] as number, offsets[at + 1] as number) : -1;
  return code >= 0 ? uciOfCode(code) : valueAt(vector, at);
}

export function uciList(lists: Vector, row: number): Cell[] | null {
  if (isNull(lists, row)) return null;
  const [items, offsets] = [itemsOf(lists), must(lists.offsets)];
  const ucis: Cell[] = [];
  for (let at = offsets[row] as number; at < (offsets[row + 1] as number); at++) ucis.push(uciAt(items, at));
  return ucis;
}

const numberAt = ({ validity, values }: Vector, at: number): number | null =>
  validity && !bitAt(validity, at) ? null : ((values as Int32Array)[at] as number);

export class MoveReader {
  private readonly items: Vector;
  private readonly fields: Record<keyof TeacherMove, Vector>;
  private readonly nodes: Cell[];
  private readonly bounds: Cell[];

  constructor(private readonly lists: Vector) {
    this.items = itemsOf(lists);
    const named = Object.keys(MOVE_FIELDS).map((name) => [name, must(fieldOf(this.items, name))]);
    this.fields = Object.fromEntries(named);
    this.nodes = cellsOf(this.fields.nodes);
    this.bounds = cellsOf(this.fields.bound);
  }

  list(row: number): Cell[] | null {
    if (isNull(this.lists, row)) return null;
    const offsets = must(this.lists.offsets);
    const moves: Cell[] = [];
    for (let at = offsets[row] as number; at < (offsets[row + 1] as number); at++)
      moves.push(isNull(this.items, at) ? null : this.move(at));
    return moves;
  }

  private move(at: number): Record<keyof TeacherMove, Cell> {
    const { fields } = this;
    const probability = numberAt(fields.policy_probability, at);
    return {
      move_uci: uciAt(fields.move_uci, at),
      rank: numberAt(fields.rank, at),
      score_cp: numberAt(fields.score_cp, at),
      mate_distance: numberAt(fields.mate_distance, at),
      nodes: this.nodes[at] as Cell,
      depth: numberAt(fields.depth, at),
      seldepth: numberAt(fields.seldepth, at),
      searched: isNull(fields.searched, at) ? null : bitAt(fields.searched.values as Uint8Array, at) === 1,
      policy_probability: probability === null ? null : floatCell(probability),
      bound: this.bounds[at] as Cell,
    };
  }
}

/** Fills a vector with short ASCII texts. */
class WordWriter {
  private readonly validity: Uint8Array;
  private readonly offsets: Int32Array;
  private readonly bytes: Uint8Array;
  private length = 0;

  constructor(count: number) {
    this.validity = newBits(count);
    this.offsets = new Int32Array(count + 1);
    this.bytes = new Uint8Array(MOST_LETTERS * count);
  }

  add(word: string | null): void {
    let end = this.offsets[this.length] as number;
    if (word !== null) {
      setBit(this.validity, this.length);
      for (let at = 0; at < word.length; at++) this.bytes[end++] = word.charCodeAt(at);
    }
    this.offsets[++this.length] = end;
  }

  vector(canBeNull = false): Vector {
    const { length, offsets, validity, bytes } = this;
    const values = bytes.subarray(0, offsets[length]);
    return vectorFrom(STRING, length, { validity: canBeNull ? validity : undefined, offsets, values });
  }
}

function offsetsOf(lists: readonly unknown[][]): Int32Array {
  const offsets = new Int32Array(lists.length + 1);
  for (const [row, list] of lists.entries()) offsets[row + 1] = (offsets[row] as number) + list.length;
  return offsets;
}

const listsOf = (item: ColumnType, offsets: Int32Array, items: Vector): Vector =>
  vectorFrom(listOf(item), offsets.length - 1, { offsets, children: [items] });

export function ucisVector(lists: readonly string[][]): Vector {
  const offsets = offsetsOf(lists);
  const ucis = new WordWriter(must(offsets.at(-1)));
  for (const list of lists) for (const uci of list) ucis.add(uci);
  return listsOf(STRING, offsets, ucis.vector());
}

export function movesVector(lists: readonly TeacherMove[][]): Vector {
  const offsets = offsetsOf(lists);
  const count = must(offsets.at(-1));
  const [ucis, bounds] = [new WordWriter(count), new WordWriter(count)];
  const [rank, mate] = [new Int16Array(count), new Int16Array(count)];
  const [depth, seldepth] = [new Int16Array(count), new Int16Array(count)];
  const [cp, nodes, probability] = [new Int32Array(count), new BigInt64Array(count), new Float32Array(count)];
  const [hasCp, hasMate, searched] = [newBits(count), newBits(count), newBits(count)];
  let at = 0;
  for (const list of lists) {
    for (const move of list) {
      ucis.add(move.move_uci);
      bounds.add(move.bound);
      rank[at] = move.rank;
      setBit(move.score_cp === null ? hasMate : hasCp, at);
      cp[at] = move.score_cp ?? 0;
      mate[at] = move.mate_distance ?? 0;
      if (move.nodes) nodes[at] = BigInt(move.nodes);
      depth[at] = move.depth;
      seldepth[at] = move.seldepth;
      if (move.searched) setBit(searched, at);
      probability[at++] = move.policy_probability;
    }
  }
  const field = (name: keyof TeacherMove, values: Values, validity?: Uint8Array): Vector =>
    vectorFrom(MOVE_FIELDS[name][0], count, { validity, values });
  const fields: Record<keyof TeacherMove, Vector> = {
    move_uci: ucis.vector(),
    rank: field('rank', rank),
    score_cp: field('score_cp', cp, hasCp),
    mate_distance: field('mate_distance', mate, hasMate),
    nodes: field('nodes', nodes),
    depth: field('depth', depth),
    seldepth: field('seldepth', seldepth),
    searched: field('searched', searched),
    policy_probability: field('policy_probability', probability),
    bound: bounds.vector(true),
  };
  return listsOf(MOVE_TYPE, offsets, vectorFrom(MOVE_TYPE, count, { children: Object.values(fields) }));
}
