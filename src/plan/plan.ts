// Opens a plan in any format, reads its rows, and notices if its files change meanwhile.

import { basename, relative, resolve, sep } from 'node:path';
import type { Rejection } from '../dataset/rejections.js';
import { ROW_FIELDS } from '../dataset/schema.js';
import { InputError, RunError } from '../errors.js';
import { fileStamp, isParquet, statIfPresent } from '../io/files.js';
import { sha256OfFile, sha256OfListing } from '../io/hash.js';
import type { RowRange } from '../io/ranges.js';
import { type Column, rowBytes, textBytes } from '../io/table/columns.js';
import { GIVEN_SPLITS } from '../splits/holdout.js';
import type { ParentRows } from '../splits/inherit.js';
import { isPlayerColumn, originReader, type RowOrigin } from '../splits/row-origin.js';
import { listShards } from '../store/inputs.js';
import type { DatasetFields } from '../store/manifest.js';
import { whyUnfinished } from '../store/open.js';
import type { Sampling } from '../store/provenance.js';
import { formatCount } from '../text.js';
import { withGameColumn } from './formats/game-column.js';
import { withPuzzlePositions } from './formats/puzzles.js';
import { openTextTable } from './formats/text.js';
import { type ParsedRow, RowParser } from './row.js';
import { KEY_COLUMNS, mapRows, type PlanReading, type PlanTable } from './table.js';

interface Seen {
  stamp: string | undefined;
  sha256: string;
}

export class Fingerprint {
  private constructor(
    private readonly root: string,
    private readonly files: Map<string, Seen>,
  ) {}

  /** `stamps` are those of the files from before they were first read. */
  static async take(root: string, stamps: Map<string, string | undefined>, signal: AbortSignal): Promise<Fingerprint> {
    const files = new Map<string, Seen>();
    for (const [path, stamp] of stamps) {
      files.set(path, { stamp, sha256: await sha256OfFile(path, signal) });
      if (fileStamp(path) !== stamp)
        throw new RunError(`${path} is still being written. Run the command again when it is whole.`);
    }
    return new Fingerprint(root, files);
  }

  /** Of a file, its own hash. Of a folder, the hash of what `sha256sum` prints for its shards. */
  get sha256(): string {
    const shards = Array.from(this.files, ([path, { sha256 }]) => {
      return { file: relative(this.root, path).replaceAll(sep, '/'), sha256 };
    });
    return this.files.get(this.root)?.sha256 ?? sha256OfListing(shards);
  }

  async assertUnchanged(paths: Iterable<string> = this.files.keys()): Promise<void> {
    for (const path of paths) {
      const seen = this.files.get(path);
      const stamp = fileStamp(path);
      if (!seen || stamp === seen.stamp) continue;
      if (stamp === undefined || (await sha256OfFile(path)) !== seen.sha256) {
        throw new RunError(
          `the plan changed during the run: ${path} was ${stamp ? 'rewritten' : 'removed'}. ` +
            'Put the original back to continue, or label the new plan into another --output.',
        );
      }
      seen.stamp = stamp;
    }
  }
}

/** Row numbers are held in 32 bits. */
const MAX_ROWS = 4_000_000_000;

/** The columns that labelling writes. A plan's own are replaced, so that a dataset can serve as a plan. */
const LABEL_COLUMNS = Object.keys(ROW_FIELDS).filter((name) => !KEY_COLUMNS.includes(name));

/** Leaves out the columns for which `isKept` is false. */
function withColumns(table: PlanTable, isKept: (name: string, all: Column[]) => boolean): PlanTable {
  const places = table.columns.flatMap(({ name }, place) => (isKept(name, table.columns) ? place : []));
  if (places.length === table.columns.length) return table;
  return {
    ...table,
    columns: table.columns.filter((_, place) => places.includes(place)),
    read: mapRows(table, (row) => ({ ...row, cells: places.map((place) => row.cells[place] ?? null) })),
  };
}

/** The table of a file or a folder of any format, without its own labels. */
async function openTable(path: string, files: string[], reading: PlanReading, signal: AbortSignal): Promise<PlanTable> {
  const labels = new Set<string>();
  function isKept(name: string, all: Column[]): boolean {
    // A list's own `best_move` is no label of ours, so `plan` keeps it. Only a dataset has `teacher_moves`.
    const isLabel =
      LABEL_COLUMNS.includes(name) && (!reading.isSource || all.some((one) => one.name === 'teacher_moves'));
    if (isLabel) labels.add(name);
    return !isLabel;
  }
  const root = reading.member?.archive ?? path;
  // Arrow is slow to load, and a text plan has no need of it.
  const stored: PlanTable =
    files[0] !== root || (await isParquet(root))
      ? await (await import('./formats/parquet.js')).openParquetTable(path, files, isKept)
      : { ...(await openTextTable(path, reading, signal)), readerVersion: 2 };
  const table = withColumns(withPuzzlePositions(path, stored, reading), isKept);
  if (labels.size) {
    const names = [...labels].join(', ');
    table.notes.push(
      reading.isSource
        ? `Labels of ${path} that the plan leaves out: ${names}`
        : `The plan's own ${names} will be replaced by new values.`,
    );
  }
  return withGameColumn(path, table);
}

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

  private constructor(
    readonly path: string,
    private readonly table: PlanTable,
    private readonly fingerprint: Fingerprint,
    private readonly reading: PlanReading,
    readonly warnings: string[],
  ) {
    this.parser = new RowParser(path, table.columns, reading.chess960);
    this.file = basename(resolve(path));
    this.sha256 = fingerprint.sha256;
    this.rows = table.rows;
    this.sampling = table.sampling;
    this.extraColumns = this.parser.extraColumns;
    this.hasSplits = table.columns.some(({ name }) => name === 'split');
    this.notes = table.notes;
    const players = this.extraColumns.some(({ name }) => isPlayerColumn(name)) ? () => this.origins() : undefined;
    const parents = table.parents ?? [{ name: path, holdout: GIVEN_SPLITS, sources: [] }];
    this.parents = this.hasSplits ? parents.map((parent) => ({ ...parent, players })) : [];
  }

  static async open(path: string, reading: PlanReading, signal: AbortSignal): Promise<Plan> {
    const root = reading.member?.archive ?? path;
    const { paths: files, warnings } = await filesOf(root);
    const stamps = new Map(files.map((file) => [file, fileStamp(file)]));
    const table = await openTable(path, files, reading, signal);
    if (table.isChess960 && !reading.chess960 && !reading.isCompared)
      throw new InputError(`${path} was made for Chess960. Add --chess960.`);
    if (table.rows === 0) throw new InputError(`${path} holds no positions. Give a plan with at least one row.`);
    if (table.rows > MAX_ROWS) throw new InputError(`${path} has over ${formatCount(MAX_ROWS)} rows. Divide it.`);
    // Hashed last, so that a large file that cannot be used is refused at once.
    const fingerprint = await Fingerprint.take(root, stamps, signal);
    return new Plan(path, table, fingerprint, reading, [...warnings, ...(table.warnings ?? [])]);
  }

  /** What a run and a manifest record of the plan, and of how it was read. */
  get record(): Pick<DatasetFields, 'input_plan' | 'plan_reader' | 'game_column' | 'sampling'> {
    return {
      input_plan: { file: this.file, sha256: this.sha256, rows: this.rows },
      plan_reader: this.table.readerVersion,
      game_column: this.table.gameColumn,
      sampling: this.sampling,
    };
  }

  /** If this plan has the same rows as an earlier one, it adopts that one's hash and sampling record, so that the run can resume. */
  async recognise(
    earlier: Pick<DatasetFields, 'input_plan' | 'sampling' | 'holdout'> | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    if (!this.sampling || earlier?.input_plan.rows !== this.rows || earlier.input_plan.sha256 === this.sha256) return;
    const { hashWithRecord } = await import('./file.js');
    // A dataset has a `holdout` even if its plan had none, so both are tried.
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
    try {
      for await (const batch of this.table.read(index)) {
        const file = this.table.fileOf?.(index) ?? this.path;
        const rows: (ParsedRow | Rejection)[] = [];
        for (const raw of batch) {
          if (index >= (ranges[range]?.first ?? Infinity)) rows.push(this.parser.parse(raw, index));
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
