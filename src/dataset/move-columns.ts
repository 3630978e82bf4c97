// The `teacher_moves` of a batch as columns of numbers, for work that needs no move as an object.

import type { Score } from '../chess/score.js';
import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { fieldOf, isNull, itemsOf, startOf, type Vector } from '../io/vector.js';
import { numbersOf } from '../io/vector-read.js';
import type { TeacherMove } from './row.js';
import { wordAt } from './row-vectors.js';

/** A `place` is the index of a move among all moves of the batch. */
export class MoveColumns {
  private readonly moves: Vector;
  private readonly fields = new Map<string, Float64Array>();
  private scores: [cp: Float64Array, mate: Float64Array] | undefined;
  private ucis: Vector | undefined;

  constructor(readonly lists: Vector) {
    this.moves = itemsOf(lists);
  }

  /** The place of a row's first move. */
  start(row: number): number {
    return startOf(this.lists, row);
  }

  end(row: number): number {
    return startOf(this.lists, isNull(this.lists, row) ? row : row + 1);
  }

  /** A null is NaN in `score_cp` and 0 in any other field. A field that the shard lacks is all NaN. */
  field(name: Exclude<keyof TeacherMove, 'move_uci' | 'bound'>): Float64Array {
    let numbers = this.fields.get(name);
    if (!numbers) {
      const vector = fieldOf(this.moves, name);
      numbers = vector
        ? numbersOf(vector, name === 'score_cp' ? Number.NaN : 0)
        : new Float64Array(this.moves.length).fill(Number.NaN);
      this.fields.set(name, numbers);
    }
    return numbers;
  }

  uci(place: number): Cell {
    this.ucis ??= must(fieldOf(this.moves, 'move_uci'));
    return wordAt(this.ucis, place);
  }

  /** The place of a row's move with this spelling, or -1. */
  find(row: number, uci: Cell | undefined): number {
    for (let place = this.start(row); place < this.end(row); place++) if (this.uci(place) === uci) return place;
    return -1;
  }

  /** The place of the first of a row's moves with the highest probability; without moves, its `start`. */
  top(row: number): number {
    const probability = this.field('policy_probability');
    let top = this.start(row);
    for (let place = top, end = this.end(row); place < end; place++)
      if ((probability[place] as number) > (probability[top] as number)) top = place;
    return top;
  }

  /** The entropy of a row's policy, in nats. */
  entropy(row: number): number {
    const probabilities = this.field('policy_probability');
    let sum = 0;
    for (let place = this.start(row), end = this.end(row); place < end; place++) {
      const probability = probabilities[place] as number;
      if (probability > 0) sum -= probability * Math.log(probability);
    }
    return sum;
  }

  /** The place of a row's move of rank 1, or of its first where there are no ranks. The row has a move. */
  firstRanked(row: number): number {
    return this.start(row) + Math.max(0, this.field('rank').subarray(this.start(row), this.end(row)).indexOf(1));
  }

  /** The first row with a move that has no score, or -1. Other tools may give a mate a centipawn value too. */
  findUnscored(): number {
    const [cp, mate] = [this.field('score_cp'), this.field('mate_distance')];
    for (let row = 0; row < this.lists.length; row++) {
      for (let place = this.start(row), end = this.end(row); place < end; place++)
        if (isNull(this.moves, place) || !(mate[place] || Number.isFinite(cp[place]))) return row;
    }
    return -1;
  }

  /** The move must have a score. */
  score(place: number): Score {
    this.scores ??= [this.field('score_cp'), this.field('mate_distance')];
    const mate = this.scores[1][place];
    return mate ? { mate } : { cp: this.scores[0][place] as number };
  }

  /** A row's moves as the policy formula takes them. */
  scored(row: number): { score: Score; searched: boolean }[] {
    const searched = this.field('searched');
    const moves = [];
    for (let place = this.start(row), end = this.end(row); place < end; place++)
      moves.push({ score: this.score(place), searched: Boolean(searched[place]) });
    return moves;
  }
}
