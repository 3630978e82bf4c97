// What the manifest says of a dataset's rows: their counts, and which build labelled which.
// It is counted per shard, so that no label is read again at the end.

import { must } from '../errors.js';
import type { Cell } from '../io/table/columns.js';
import type { Vector } from '../io/table/vector.js';
import { cellsOf } from '../io/table/vector-cells.js';
import { addTo } from '../numbers.js';
import type { Build } from '../recipe/build.js';
import type { DatasetFields, Shard, Summary } from '../store/manifest.js';
import { nameShards } from '../store/write.js';
import { compareText } from '../text.js';
import { type BuildRange, engineBuilds, extendRanges } from './engine-builds.js';
import { MoveColumns } from './move-columns.js';

/** Any further values of a column are counted together, so that free text cannot fill the manifest. */
const MAX_CATEGORIES = 100;
const OTHER = '(other)';

const newCounts = () => new Map<string, number>();

/** Returns the name that the value was counted under. A null is not counted. */
export function countValue(counts: Map<string, number>, value: Cell | undefined, by = 1): string | undefined {
  if (value === null || value === undefined) return undefined;
  const own = String(value).slice(0, 100);
  const name = counts.has(own) || counts.size < MAX_CATEGORIES ? own : OTHER;
  addTo(counts, name, by);
  return name;
}

export function sortedObject<T>(map: ReadonlyMap<string, T>): Record<string, T> {
  return Object.fromEntries([...map].sort((a, b) => compareText(a[0], b[0])));
}

const TOTALS = ['legal_moves', 'searched_moves', 'best_move_not_top'] as const;

/** The keys of the summary that count rows by the values of a column. */
const COUNTED = [
  { key: 'zero_weight', column: 'zero_weight_reason' },
  { key: 'phases', column: 'phase' },
  { key: 'sources', column: 'source_category' },
] as const;

/** The counts behind the card. */
class SummaryTally {
  private readonly totals = { legal_moves: 0, searched_moves: 0, best_move_not_top: 0 };
  private readonly counts = { zero_weight: newCounts(), phases: newCounts(), sources: newCounts() };

  addRows(columns: ReadonlyMap<string, Vector>): void {
    const moves = new MoveColumns(must(columns.get('teacher_moves')));
    const searched = moves.field('searched');
    for (let row = 0; row < moves.lists.length; row++) {
      const [start, end] = [moves.start(row), moves.end(row)];
      this.totals.legal_moves += end - start;
      for (let place = start; place < end; place++) this.totals.searched_moves += searched[place] as number;
      if (moves.top(row) !== start) this.totals.best_move_not_top++;
    }
    for (const { key, column } of COUNTED) {
      const vector = columns.get(column);
      for (const cell of vector ? cellsOf(vector) : []) countValue(this.counts[key], cell);
    }
  }

  addSummary(summary: Summary): void {
    for (const key of TOTALS) this.totals[key] += summary[key];
    for (const { key } of COUNTED)
      for (const [name, rows] of Object.entries(summary[key])) countValue(this.counts[key], name, rows);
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

/** All that the manifest needs to know of a shard, but for its final name. */
export interface ShardRecord extends Omit<Shard, 'file'> {
  /** Stored under this name in the work folders of unfinished runs. */
  runs: BuildRange[];
  summary: Summary;
}

/** Counts the rows of one shard. */
export class ShardTally {
  private readonly ranges: BuildRange[] = [];
  private readonly summary = new SummaryTally();

  add(columns: ReadonlyMap<string, Vector>, builds: readonly Build[]): void {
    this.summary.addRows(columns);
    const splits = cellsOf(must(columns.get('split')));
    for (const [at, row] of (cellsOf(must(columns.get('plan_index'))) as number[]).entries()) {
      const range = { build: must(builds[at]), split: String(splits[at]), first_row: row, end_row: row + 1, rows: 1 };
      extendRanges(this.ranges, range);
    }
  }

  record({ bytes, sha256 }: Pick<Shard, 'bytes' | 'sha256'>): ShardRecord {
    const { ranges } = this;
    const { split, first_row } = must(ranges[0]);
    const rows = ranges.reduce((sum, range) => sum + range.rows, 0);
    const { end_row } = must(ranges.at(-1));
    return { split, rows, bytes, sha256, first_row, end_row, runs: ranges, summary: this.summary.summary() };
  }
}

export type FromShards = Pick<DatasetFields, 'rows' | 'engine_builds' | 'summary' | 'shards'>;

/** `records` are in the manifest's order: by split, then by plan row. */
export function summariseShards(records: readonly ShardRecord[]): FromShards {
  const summary = new SummaryTally();
  for (const record of records) summary.addSummary(record.summary);
  return {
    rows: records.reduce((sum, record) => sum + record.rows, 0),
    engine_builds: engineBuilds(records.flatMap((record) => record.runs)),
    summary: summary.summary(),
    shards: nameShards(records),
  };
}
