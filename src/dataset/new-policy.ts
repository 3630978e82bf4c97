// Computes the policy of a batch again from its scores, and leaves its other vectors as they are.

import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { fieldOf, joinSpans, type Span, type Vector } from '../io/vector.js';
import { vectorOf } from '../io/vector-build.js';
import { type PolicySettings, policyOf, qValue } from '../recipe/policy.js';
import { MoveColumns } from './moves.js';
import { type Batch, cellsIn } from './reader.js';
import { rankUnsearched } from './row.js';

function withField(lists: Vector, name: string, replace: (old: Vector) => Vector): Vector {
  const items = must(lists.children?.[0]);
  const old = must(fieldOf(items, name));
  const children = items.children?.map((field) => (field === old ? replace(old) : field));
  return { ...lists, children: [{ ...items, children }] };
}

/** The batch's `teacher_moves`. */
export function withPolicy(moves: MoveColumns, policy: PolicySettings): Vector {
  return withField(moves.lists, 'policy_probability', ({ type, length }) => {
    const probabilities = new Array<Cell>(length).fill(0);
    for (let row = 0; row < moves.lists.length; row++) {
      let place = moves.start(row);
      for (const probability of policyOf(moves.scored(row), policy)) probabilities[place++] = probability;
    }
    return vectorOf(type, probabilities);
  });
}

/** The batch's `root_value`, which it must have. */
export function rootValues(batch: Batch, moves: MoveColumns, cpScale: number): Vector {
  const values = cellsIn(batch, 'root_value').map((value, row) =>
    moves.end(row) > moves.start(row) ? qValue(moves.score(moves.firstRanked(row)), cpScale) : value,
  );
  return vectorOf(must(batch.columns.get('root_value')).type, values);
}

/** For our own rows. Under another scale, other unsearched moves may tie at a q of 1 or -1, and so change places. */
export function reranked(moves: MoveColumns, cpScale: number): MoveColumns {
  const { lists } = moves;
  const items = must(lists.children?.[0]);
  const searched = moves.field('searched');
  const spans: Span[] = [{ vector: items, from: 0, to: 0 }];
  function append(place: number): void {
    const last = spans[spans.length - 1] as Span;
    if (last.to === place) last.to++;
    else spans.push({ vector: items, from: place, to: place + 1 });
  }
  for (let row = 0; row < lists.length; row++) {
    const unsearched = [];
    for (let place = moves.start(row); place < moves.end(row); place++) {
      if (searched[place]) append(place);
      else unsearched.push({ uci: String(moves.uci(place)), score: moves.score(place), place });
    }
    for (const { place } of rankUnsearched(unsearched, cpScale)) append(place);
  }
  if (spans.length === 1) return moves;
  const ranks = must(fieldOf(items, 'rank'));
  return new MoveColumns(withField({ ...lists, children: [joinSpans(spans)] }, 'rank', () => ranks));
}
