// Opens a plan in any format, reads its rows, and notices if its files change meanwhile.

import { basename, resolve } from 'node:path';
import type { Rejection } from '../dataset/rejections.js';
import { InputError } from '../errors.js';
import { type Column, rowBytes, textBytes } from '../io/columns.js';
import { fileStamp, isParquet, statIfPresent } from '../io/files.js';
import type { RowRange } from '../io/ranges.js';
import { GIVEN_SPLITS } from '../splits/holdout.js';
import { isPlayerColumn, originReader, type RowOrigin } from '../splits/identity.js';
import type { ParentRows } from '../splits/inherit.js';
import { listShards } from '../store/inputs.js';
import type { DatasetFields } from '../store/manifest.js';
import { whyUnfinished } from '../store/open.js';
import type { Sampling } from '../store/provenance.js';
import { formatCount, quote } from '../text.js';
import { Fingerprint } from './fingerprint.js';
import { gameColumnOf, withGameColumn } from './formats/game-column.js';
import { withPuzzlePositions } from './formats/puzzles.js';
import { openTextTable } from './formats/text.js';
import { type ParsedRow, RowParser } from './row.js';
import type { PlanReading, PlanTable } from './table.js';

/** Row numbers are held in 32 bits. */
const MAX_ROWS = 4_000_000_000;

/** The columns that labelling writes. A plan's own are replaced, so that a dataset can serve as a plan. */
const LABEL_COLUMN_NAMES = [
  'plan_index',
  'legal_moves',
  'teacher_moves',
  'best_move',
  'principal_variation',
  'root_value',
  'root_wdl',
  'sample_weight',
  'zero_weight_reason',
  'engine_id',
] as const;

/** A list's own `best_move` is no label of ours, so `plan` keeps it. A dataset's labels it does not. */
const isReplaced = (name: string, all: Column[], { isSource }: PlanReading): boolean =>
  (LABEL_COLUMN_NAMES as readonly string[]).includes(name) &&
  (!isSource || all.some((column) => column.name === 'teacher_moves'));

async function filesOf(path: string): Promise<{ paths: string[]; warnings: string[] }> {
  const stats = statIfPresent(path);
  if (!stats && path !== '-') throw new InputError(`the plan ${path} does not exist. Check the path.`);
  if (stats?.isFile()) return { paths: [path], warnings: [] };
  if (!stats?.isDirectory()) {
    throw new InputError(`the plan ${path} is a pipe, but a plan is read more than once. Save it to a file.`);
  }
  const shards = await listShards(path);
  if (!shards.paths.length)
    throw new InputError(
      whyUnfinished(path) ?? `the folder ${path} holds no .parquet file. Name the plan's file itself.`,
    );
  return shards;
}

/** A plan in any format, as valid rows and rejections. */
export class Plan {
  readonly file: string;
  sha256: string;
  sampling: Sampling | undefined;
  readonly rows: number;
  readonly extraColumns: Column[];
  readonly hasSplits: boolean;
  /** What its files say is held out. There are none if it has no splits. */
  readonly parents: ParentRows[];
  readonly notes: string[];
  private readonly parser: RowParser;
  /** Where the table's columns are, once those named like a label column are left out. */
  private readonly kept: number[];

  private constructor(
    readonly path: string,
    private readonly table: PlanTable,
    private readonly fingerprint: Fingerprint,
    replaced: Set<string>,
    readonly reading: PlanReading,
    readonly warnings: string[],
  ) {
    const names = table.columns.map(({ name }) => name);
    const isKept = (name: string): boolean => !isReplaced(name, table.columns, reading);
    for (const name of names) if (!isKept(name)) replaced.add(name);
    this.kept = names.flatMap((name, place) => (isKept(name) ? place : []));
    const columns = table.columns.filter(({ name }) => isKept(name));
    this.parser = new RowParser(path, columns, reading.chess960);
    this.file = basename(resolve(path));
    this.sha256 = fingerprint.sha256;
    this.rows = table.rows;
    this.sampling = table.sampling;
    this.extraColumns = this.parser.extraColumns;
    this.hasSplits = names.includes('split');
    this.notes = [...table.notes];
    this.warnings.push(...(table.warnings ?? []));
    const labels = [...replaced].join(', ');
    if (labels)
      this.notes.push(
        reading.isSource
          ? `Labels of ${path} that the plan leaves out: ${labels}`
          : `The plan's own ${labels} will be replaced by new values.`,
      );
    if (table.gameColumn) this.notes.push(`The column ${quote(table.gameColumn)} of ${path} names each row's game.`);
    const players = this.extraColumns.some(({ name }) => isPlayerColumn(name)) ? () => this.origins() : undefined;
    const parents = table.parents ?? [{ name: path, holdout: GIVEN_SPLITS, sources: [] }];
    this.parents = this.hasSplits ? parents.map((parent) => ({ ...parent, players })) : [];
  }

  static async open(path: string, reading: PlanReading, signal: AbortSignal): Promise<Plan> {
    const root = reading.member?.archive ?? path;
    const { paths: files, warnings } = await filesOf(root);
    const stamps = new Map(files.map((file) => [file, fileStamp(file)]));
    const replaced = new Set<string>();
    const isWanted = (name: string, all: Column[]): boolean => !(isReplaced(name, all, reading) && replaced.add(name));
    // Arrow is slow to load, and a text plan has no need of it.
    const stored =
      files[0] !== root || (await isParquet(root))
        ? await (await import('./formats/parquet.js')).openParquetTable(path, files, isWanted)
        : await openTextTable(path, reading, signal);
    const posed = withPuzzlePositions(path, stored, reading);
    const table = reading.ignoresGameColumn ? posed : withGameColumn(posed);
    if (table.isChess960 && !reading.chess960 && !reading.isCompared)
      throw new InputError(`${path} was made for Chess960. Add --chess960.`);
    if (table.rows === 0) throw new InputError(`${path} holds no positions. Give a plan with at least one row.`);
    if (table.rows > MAX_ROWS) throw new InputError(`${path} has over ${formatCount(MAX_ROWS)} rows. Divide it.`);
    // Hashed last, so that a large file that cannot be used is refused at once.
    return new Plan(path, table, await Fingerprint.take(root, stamps, signal), replaced, reading, warnings);
  }

  /** What a run and a manifest record of the rules that it was read by. Nothing, where they are those of 0.1.0. */
  get readerVersion(): DatasetFields['plan_reader'] {
    if (this.table.lacksPuzzleId) return 3;
    return this.reading.isVersion1 || this.table.isReadAsInVersion1 ? undefined : 2;
  }

  get gameColumn(): string | undefined {
    return this.table.gameColumn;
  }

  /** The column that names its games, if it is read without that. */
  get ignoredGameColumn(): string | undefined {
    return gameColumnOf(this.table.columns)?.name;
  }

  /** Takes on the hash and record of an earlier plan, if this one is the same rows sampled again, so that its run goes on. */
  async recognise(
    earlier: Pick<DatasetFields, 'input_plan' | 'sampling' | 'holdout'> | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    if (!this.sampling || earlier?.input_plan.rows !== this.rows || earlier.input_plan.sha256 === this.sha256) return;
    const { hashWithRecord } = await import('./file.js');
    // A dataset has a `holdout` even if its plan had none.
    for (const holdout of new Set([earlier.holdout, undefined])) {
      const { sampling, input_plan } = earlier;
      if ((await hashWithRecord(this.path, { sampling, holdout }, signal)) !== input_plan.sha256) continue;
      this.sha256 = input_plan.sha256;
      this.sampling = sampling;
      return;
    }
  }

  assertUnchanged(): Promise<void> {
    return this.fingerprint.assertUnchanged();
  }

  /** About what a row takes in memory. */
  bytesOf(row: Pick<ParsedRow, 'game' | 'extras'> | Rejection): number {
    return 'reason' in row ? textBytes(row.input) : textBytes(row.game) + rowBytes(this.extraColumns, row.extras);
  }

  /** For messages: the file, the row as `plan_index` counts it, and the line of a text file. */
  placeOf(index: number, line?: number): string {
    return `${this.table.fileOf?.(index) ?? this.path}, ${line ? `line ${line} (row ${index})` : `row ${index}`}`;
  }

  /** The rows within sorted ranges. Each batch is known to come from the plan as it was hashed. */
  async *read(ranges: readonly RowRange[]): AsyncGenerator<(ParsedRow | Rejection)[]> {
    let range = 0;
    let index = ranges[0]?.first;
    if (index === undefined) return;
    const needsPicking = this.kept.length < this.table.columns.length;
    try {
      for await (const batch of this.table.read(index)) {
        const file = this.table.fileOf?.(index) ?? this.path;
        const rows: (ParsedRow | Rejection)[] = [];
        for (const raw of batch) {
          if (index >= (ranges[range]?.first ?? Infinity)) {
            const cells = needsPicking ? this.kept.map((place) => raw.cells[place] ?? null) : raw.cells;
            rows.push(this.parser.parse(needsPicking ? { ...raw, cells } : raw, index));
          }
          if (++index === ranges[range]?.end) range++;
        }
        await this.fingerprint.assertUnchanged([this.reading.member?.archive ?? file]);
        if (rows.length) yield rows;
        if (range === ranges.length) return;
      }
    } catch (error) {
      // A file that is being rewritten looks damaged.
      await this.fingerprint.assertUnchanged();
      throw error;
    }
    await this.fingerprint.assertUnchanged();
  }

  /** Of the rows that give a split. */
  private async *origins(): AsyncGenerator<RowOrigin[]> {
    const originOf = originReader(this.extraColumns.map(({ name }) => name));
    for await (const rows of this.read([{ first: 0, end: this.rows }]))
      yield rows.flatMap((row) => ('fen' in row && row.givenSplit ? originOf({ ...row, split: row.givenSplit }) : []));
  }
}

/** How a run or a dataset read its plan, which is how it must be read to continue or repair that. */
export const readingOf = (
  earlier: Pick<DatasetFields, 'plan_reader' | 'game_column'> | undefined,
): Partial<PlanReading> =>
  earlier
    ? {
        isVersion1: !earlier.plan_reader,
        ignoresGameColumn: !earlier.game_column,
        needsPuzzleId: earlier.plan_reader !== 3,
      }
    : {};
