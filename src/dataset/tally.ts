// What the manifest says of a dataset's rows: their counts, and which build labelled which.
// It is counted per shard, so that no label is read again at the end.

import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import type { Vector } from '../io/vector.js';
import { cellsOf } from '../io/vector-read.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { DatasetFields, DatasetManifest, Shard, Summary } from '../store/manifest.js';
import { nameShards } from '../store/write.js';
import { compareText } from '../text.js';
import { MoveColumns } from './moves.js';

/** Any further values of a column are counted together, so that free text cannot fill the manifest. */
const MAX_CATEGORIES = 100;
const OTHER = '(other)';

type Counts = Map<string, number>;

export function categoryOf(known: ReadonlyMap<string, unknown>, value: Cell | undefined): string | undefined {
  if (value === null || value === undefined) return undefined;
  const name = String(value).slice(0, 100);
  return known.has(name) || known.size < MAX_CATEGORIES ? name : OTHER;
}

/** Returns the name that the value was counted under, if it was. */
export function bump(counts: Counts, value: Cell | undefined, by = 1): string | undefined {
  const name = categoryOf(counts, value);
  if (name !== undefined) counts.set(name, (counts.get(name) ?? 0) + by);
  return name;
}

export function sortedObject<T>(map: ReadonlyMap<string, T>): Record<string, T> {
  return Object.fromEntries([...map].sort((a, b) => compareText(a[0], b[0])));
}

const COUNTED_COLUMNS = [
  ['zero_weight', 'zero_weight_reason'],
  ['phases', 'phase'],
  ['sources', 'source_category'],
] as const;

/** The counts behind the card. */
class SummaryTally {
  private readonly totals = { legal_moves: 0, searched_moves: 0, best_move_not_top: 0 };
  private readonly counts: Record<'zero_weight' | 'phases' | 'sources', Counts> = {
    zero_weight: new Map(),
    phases: new Map(),
    sources: new Map(),
  };

  addRows(columns: ReadonlyMap<string, Vector>): void {
    const moves = new MoveColumns(must(columns.get('teacher_moves')));
    const searched = moves.field('searched');
    for (let row = 0; row < moves.lists.length; row++) {
      const [start, end] = [moves.start(row), moves.end(row)];
      this.totals.legal_moves += end - start;
      for (let place = start; place < end; place++) this.totals.searched_moves += searched[place] as number;
      if (moves.top(row) !== start) this.totals.best_move_not_top++;
    }
    for (const [key, name] of COUNTED_COLUMNS) {
      const vector = columns.get(name);
      for (const cell of vector ? cellsOf(vector) : []) bump(this.counts[key], cell);
    }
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

/** Consecutive rows of one split that one build labelled. */
interface BuildRange {
  build: Build;
  split: string;
  first_row: number;
  end_row: number;
  rows: number;
}

/** Appends a range, joining it to the last if it continues that one. */
function extendRanges(ranges: BuildRange[], next: BuildRange): void {
  const last = ranges.at(-1);
  if (last?.split === next.split && (last.build === next.build || buildKey(last.build) === buildKey(next.build))) {
    last.end_row = next.end_row;
    last.rows += next.rows;
  } else ranges.push({ ...next });
}

/** `ranges` are in shard order. */
function engineBuilds(ranges: Iterable<BuildRange>): DatasetManifest['engine_builds'] {
  const joined: BuildRange[] = [];
  for (const range of ranges) extendRanges(joined, range);
  const builds = new Map<string, DatasetManifest['engine_builds'][number]>();
  for (const { build, rows, ...range } of joined) {
    const entry = builds.get(buildKey(build)) ?? { ...build, rows: 0, row_ranges: [] };
    builds.set(buildKey(build), entry);
    entry.rows += rows;
    entry.row_ranges.push(range);
  }
  return [...builds.values()];
}

/** All that the manifest needs to know of a shard, but for its final name. */
export interface ShardRecord extends Omit<Shard, 'file'> {
  /** Named as receipts store it. */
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
    for (const [at, index] of (cellsOf(must(columns.get('plan_index'))) as number[]).entries()) {
      const range = {
        build: must(builds[at]),
        split: splits[at] as string,
        first_row: index,
        end_row: index + 1,
        rows: 1,
      };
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
    shards: nameShards(records).map(({ file, split, rows, bytes, sha256, first_row, end_row }) => {
      return { file, split, rows, bytes, sha256, first_row, end_row };
    }),
  };
}
