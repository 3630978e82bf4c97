import type { Cell, Column } from '../io/columns.js';
import type { Summary } from '../store/manifest.js';
import { compareText } from '../text.js';
import { type Row, topMove } from './row.js';

/** A column with more values than this is no category; the rest are counted together. */
const MAX_CATEGORIES = 100;
const OTHER = '(other)';

type Counts = Map<string, number>;

export function categoryOf(known: ReadonlyMap<string, unknown>, value: Cell | undefined): string | undefined {
  if (value === null || value === undefined) return undefined;
  const name = String(value).slice(0, 100);
  return known.has(name) || known.size < MAX_CATEGORIES ? name : OTHER;
}

function bump(counts: Counts, value: Cell | undefined, by = 1): void {
  const name = categoryOf(counts, value);
  if (name !== undefined) counts.set(name, (counts.get(name) ?? 0) + by);
}

export function sortedObject<T>(map: ReadonlyMap<string, T>): Record<string, T> {
  return Object.fromEntries([...map].sort((a, b) => compareText(a[0], b[0])));
}

/** The counts behind the card. They are kept per shard, so that finishing a dataset need not read its labels again. */
export class SummaryTally {
  private readonly totals = { legal_moves: 0, searched_moves: 0, best_move_not_top: 0 };
  private readonly counts: Record<'zero_weight' | 'phases' | 'sources', Counts> = {
    zero_weight: new Map(),
    phases: new Map(),
    sources: new Map(),
  };
  private readonly phasePlace: number;
  private readonly sourcePlace: number;

  constructor(extraColumns: readonly Column[] = []) {
    this.phasePlace = extraColumns.findIndex(({ name }) => name === 'phase');
    this.sourcePlace = extraColumns.findIndex(({ name }) => name === 'source_category');
  }

  addRow({ teacher_moves: moves, zero_weight_reason, extras }: Row): void {
    this.totals.legal_moves += moves.length;
    for (const move of moves) if (move.searched) this.totals.searched_moves++;
    if (topMove(moves) !== moves[0]) this.totals.best_move_not_top++;
    bump(this.counts.zero_weight, zero_weight_reason);
    bump(this.counts.phases, extras[this.phasePlace]);
    bump(this.counts.sources, extras[this.sourcePlace]);
  }

  addSummary(summary: Summary): void {
    for (const key of ['legal_moves', 'searched_moves', 'best_move_not_top'] as const) this.totals[key] += summary[key];
    for (const key of ['zero_weight', 'phases', 'sources'] as const) {
      for (const [name, rows] of Object.entries(summary[key])) bump(this.counts[key], name, rows);
    }
  }

  summary(): Summary {
    const { zero_weight, phases, sources } = this.counts;
    return {
      ...this.totals,
      zero_weight: sortedObject(zero_weight),
      phases: sortedObject(phases),
      sources: sortedObject(sources),
    };
  }
}
