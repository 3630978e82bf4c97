// What predictions are compared with: the rows of a dataset, or of a plan, suite or puzzle file.

import { droppedRightsWarning } from '../chess/position.js';
import type { JobContext } from '../context.js';
import { valuesIn } from '../dataset/batch.js';
import { splitsIn } from '../dataset/foreign/columns.js';
import { inspectShard, readBatches, slicesWith } from '../dataset/read.js';
import {
  openScoredFolder,
  type ScoredBatch,
  type ScoredFolder,
  type ScoredShard,
  scoredBatch,
  scoredSelection,
} from '../dataset/scored-folder.js';
import { InputError, must } from '../errors.js';
import { isParquet, statIfPresent } from '../io/files.js';
import { type Cell, type Column, cellValue } from '../io/table/columns.js';
import { valueAt } from '../io/table/vector-cells.js';
import { addTo } from '../numbers.js';
import { checkPlan, invalidRowsError, readCheckedRows } from '../plan/check.js';
import { Plan } from '../plan/plan.js';
import { DEFAULT_SPLITTING } from '../splits/assign.js';
import { compareSplits } from '../splits/names.js';
import { listShards } from '../store/inputs.js';
import { manifestFileIn } from '../store/open.js';
import { formatCount, plural, quote } from '../text.js';
import type { Reference, ReferenceMove } from './measures.js';

export interface TargetRow {
  index: number;
  /** Its number in a scored folder. */
  place?: number;
  /** In another tool's data it is not yet known to be valid, and nor are the reference's moves. */
  fen: string;
  split: string;
  game: string;
  /** The columns that were asked for. */
  cells: Map<string, Cell>;
  reference?: Reference;
}

/** What all rows have in common. */
export interface Layout {
  path: string;
  chess960: boolean;
  columns: Column[];
}

export interface Target extends Layout {
  hasLabels: boolean;
  /** The split that is read, or `all`. */
  split: string;
  /** Unknown for one split of a plan. */
  rows: number | undefined;
  /** Rows that `read` leaves out. */
  invalidRows: number;
  read(columns: readonly string[]): AsyncIterable<TargetRow[]>;
}

export interface TargetOptions {
  split?: string | undefined;
  chess960?: boolean | undefined;
  skipInvalid?: boolean | undefined;
}

function referenceOf({ moves, bestMove }: ScoredBatch, at: number, cpScale: number): Reference {
  const own = (valueAt(moves.lists, at) ?? []) as ReferenceMove[];
  const best = moves.find(at, bestMove[at]);
  return { cpScale, moves: [...own.splice((best < 0 ? moves.firstRanked(at) : best) - moves.start(at), 1), ...own] };
}

/** `chosen` has rows by their number in the folder. By default all are read. */
export async function* readScoredRows(
  { shards, manifest, policy }: ScoredFolder,
  columns: readonly string[],
  chosen?: ReadonlySet<number>,
): AsyncGenerator<TargetRow[]> {
  const scored = scoredSelection({ play: false, bounds: false, ranks: !manifest });
  const selection = { ...scored, columns: [...scored.columns, ...columns] };
  for (const shard of shards) {
    const isChosen = (row: number): boolean => chosen?.has(shard.rowsBefore + row) ?? true;
    for await (const stored of readBatches(shard.path, selection, slicesWith(shard, isChosen))) {
      const batch = scoredBatch(stored, shard);
      const cells = columns.map((name) => [name, valuesIn(stored, name)] as const);
      yield batch.fen.flatMap((fen, at): TargetRow | [] => {
        if (!isChosen(stored.firstRow + at)) return [];
        return {
          index: must(batch.index[at]),
          place: shard.rowsBefore + stored.firstRow + at,
          fen,
          split: must(batch.split[at]),
          game: must(batch.game[at]),
          cells: new Map(cells.map(([name, column]) => [name, column[at] ?? null])),
          reference: referenceOf(batch, at, policy.cp_scale),
        };
      });
    }
  }
}

/** A dataset of ours says whether it is Chess960. Of another tool's, only the user can. */
export function layoutOf({ folder, manifest, shards }: ScoredFolder, chess960: boolean, { log }: JobContext): Layout {
  if (manifest) log.noEffect(['--chess960'], `on ${folder}, whose manifest decides`);
  return { path: folder, chess960: manifest?.recipe.chess960 ?? chess960, columns: shards[0]?.columns ?? [] };
}

/** The rows of each split in a shard that no manifest describes. */
async function rowsBySplit(shard: ScoredShard): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for await (const batch of readBatches(shard.path, { columns: ['fen', 'split'] }))
    for (const split of splitsIn(batch, shard)) addTo(counts, split);
  return counts;
}

async function* ofSplit(batches: AsyncIterable<TargetRow[]>, split: string): AsyncGenerator<TargetRow[]> {
  for await (const rows of batches) yield split === 'all' ? rows : rows.filter((row) => row.split === split);
}

export async function targetOf(source: ScoredFolder, options: TargetOptions, context: JobContext): Promise<Target> {
  const path = source.folder;
  const counts = source.manifest?.shards.map(({ split, rows }) => new Map([[split, rows]])) ?? [];
  if (!source.manifest) for (const shard of source.shards) counts.push(await rowsBySplit(shard));
  const names = [...new Set(counts.flatMap((count) => [...count.keys()]))].sort(compareSplits);
  const split = options.split ?? ['test', 'validation'].find((name) => names.includes(name)) ?? 'all';
  if (split !== 'all' && !names.includes(split))
    throw new InputError(`${path} has no split ${quote(split)}, only ${quote(names.join(', '))}. Choose one, or all.`);
  if (!options.split && split === 'all') context.log.warn(`${path} has no test split, so all its rows are used.`);
  else if (!options.split) context.log.note(`Using the ${split} split. --split chooses another, or all.`);
  const shards = source.shards.filter((_, place) => split === 'all' || counts[place]?.has(split));
  return {
    ...layoutOf(source, options.chess960 === true, context),
    hasLabels: true,
    split,
    rows: split === 'all' ? source.rows : counts.reduce((sum, count) => sum + (count.get(split) ?? 0), 0),
    invalidRows: 0,
    read: (columns) => ofSplit(readScoredRows({ ...source, shards }, columns), split),
  };
}

async function openPlan(path: string, options: TargetOptions, context: JobContext): Promise<Target> {
  const { split = 'all', chess960 = false } = options;
  const plan = await Plan.open(path, { chess960, isSource: true }, context.signal);
  const range = { first: 0, end: plan.rows };
  const check = await checkPlan(plan, range, context);
  const { invalidRows } = check;
  if (invalidRows && !options.skipInvalid)
    throw invalidRowsError(plan, check, 'Correct the file, or add --skip-invalid to leave such rows out.');
  for (const warning of plan.warnings) context.log.warn(warning);
  if (check.droppedRights) context.log.warn(droppedRightsWarning(plural(check.droppedRights, 'row')));
  if (plan.hasSplits && !options.split)
    context.log.note(`Using all ${formatCount(plan.rows)} rows. --split keeps to one of the plan's splits.`);
  const columns = plan.extraColumns;
  async function* read(names: readonly string[]): AsyncGenerator<TargetRow[]> {
    const places = names.map((name) => [name, columns.findIndex((column) => column.name === name)] as const);
    const cellsOf = (extras: Cell[]): TargetRow['cells'] =>
      new Map(
        places.map(([name, at]) => [name, at < 0 ? null : cellValue(must(columns[at]).type, extras[at] ?? null)]),
      );
    for await (const rows of readCheckedRows({ plan, check, splitting: DEFAULT_SPLITTING }, [range]))
      yield rows.filter((row) => 'fen' in row).map(({ extras, ...row }) => ({ ...row, cells: cellsOf(extras) }));
  }
  return {
    path,
    chess960,
    columns,
    hasLabels: false,
    split,
    rows: split === 'all' ? plan.rows - invalidRows : undefined,
    invalidRows,
    read: (names) => ofSplit(read(names), split),
  };
}

/** A plan, too, can be Parquet, or a folder of it. */
async function isLabelled(path: string): Promise<boolean> {
  const isFolder = statIfPresent(path)?.isDirectory();
  if (!isFolder && !(await isParquet(path))) return false;
  const [first] = !isFolder ? [path] : manifestFileIn(path) ? [] : (await listShards(path)).paths;
  return !first || (await inspectShard(first)).columns.some(({ name }) => name === 'teacher_moves');
}

export async function openTarget(path: string, options: TargetOptions, context: JobContext): Promise<Target> {
  if (!statIfPresent(path)) throw new InputError(`${path} does not exist. Give a dataset, a plan, a suite or puzzles.`);
  if (!(await isLabelled(path))) return openPlan(path, options, context);
  return targetOf(await openScoredFolder(path, context), options, context);
}
