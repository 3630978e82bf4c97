// Computes the policy of a batch again from its scores, and leaves its other vectors as they are.

import { must } from '../errors.js';
import { isHeldAsBits } from '../io/cell-values.js';
import { type Cell, type Column, type ColumnType, FLOAT32 } from '../io/columns.js';
import { fieldOf, itemsOf, joinSpans, type Span, type Vector } from '../io/vector.js';
import { vectorOf } from '../io/vector-build.js';
import { valuesOf } from '../io/vector-read.js';
import { type PolicySettings, policyOf, qValue } from '../recipe/policy.js';
import { MoveColumns } from './move-columns.js';
import type { Batch } from './read.js';
import { inRankOrder } from './row.js';

export interface PolicyChange {
  before: PolicySettings;
  policy: PolicySettings;
}

/** The type that new values are written in. Another tool's half floats or decimals cannot hold them. */
const widened = (type: ColumnType): ColumnType => (isHeldAsBits(type) ? FLOAT32 : type);

function widenedMoves(type: ColumnType): ColumnType {
  if (type.kind !== 'list' || type.item.kind !== 'struct') return type;
  const fields = type.item.fields.map((field) =>
    field.name === 'policy_probability' ? { ...field, type: widened(field.type) } : field,
  );
  return { ...type, item: { kind: 'struct', fields } };
}

/** Those of what `withNewPolicy` gives. */
export function columnsWithNewPolicy(columns: readonly Column[], { before, policy }: PolicyChange): Column[] {
  return columns.map(({ name, type }) => {
    if (name === 'teacher_moves') return { name, type: widenedMoves(type) };
    return { name, type: name === 'root_value' && policy.cp_scale !== before.cp_scale ? widened(type) : type };
  });
}

function withField(lists: Vector, name: string, vector: Vector): Vector {
  const items = itemsOf(lists);
  const old = fieldOf(items, name);
  const type = widenedMoves(lists.type);
  const children = items.children?.map((one) => (one === old ? vector : one));
  return { ...lists, type, children: [{ ...items, type: type.kind === 'list' ? type.item : items.type, children }] };
}

function withPolicy(moves: MoveColumns, policy: PolicySettings): Vector {
  const { type, length } = must(fieldOf(itemsOf(moves.lists), 'policy_probability'));
  const probabilities = new Array<Cell>(length).fill(0);
  for (let row = 0; row < moves.lists.length; row++) {
    let place = moves.start(row);
    for (const probability of policyOf(moves.scored(row), policy)) probabilities[place++] = probability;
  }
  return withField(moves.lists, 'policy_probability', vectorOf(widened(type), probabilities));
}

/** The batch's columns, with a new `teacher_moves` and perhaps `root_value`. */
export function withNewPolicy(batch: Batch, moves: MoveColumns, { before, policy }: PolicyChange): Map<string, Vector> {
  const columns = new Map(batch.columns).set('teacher_moves', withPolicy(moves, policy));
  // Another tool's root_value may mean something else, so it changes only when the scale of q does.
  const old = policy.cp_scale === before.cp_scale ? undefined : columns.get('root_value');
  if (!old) return columns;
  const values = valuesOf(old).map((value, row) =>
    moves.end(row) > moves.start(row) ? qValue(moves.score(moves.firstRanked(row)), policy.cp_scale) : value,
  );
  return columns.set('root_value', vectorOf(widened(old.type), values));
}

function extend(spans: Span[], place: number): void {
  const last = spans[spans.length - 1] as Span;
  if (last.to === place) last.to++;
  else spans.push({ vector: last.vector, from: place, to: place + 1 });
}

/** For our own rows. Under another scale, other unsearched moves may tie at a q of 1 or -1, and so change places. */
export function reranked(moves: MoveColumns, { before, policy }: PolicyChange): MoveColumns {
  if (policy.cp_scale === before.cp_scale) return moves;
  const { lists } = moves;
  const searched = moves.field('searched');
  const spans: Span[] = [{ vector: itemsOf(lists), from: 0, to: 0 }];
  for (let row = 0; row < lists.length; row++) {
    const own = [];
    for (let place = moves.start(row); place < moves.end(row); place++)
      own.push({ uci: String(moves.uci(place)), score: moves.score(place), searched: Boolean(searched[place]), place });
    for (const { place } of inRankOrder(own, policy.cp_scale)) extend(spans, place);
  }
  const ranks = must(fieldOf(itemsOf(lists), 'rank'));
  return new MoveColumns(withField({ ...lists, children: [joinSpans(spans)] }, 'rank', ranks));
}
