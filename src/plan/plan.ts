import { basename, resolve } from 'node:path';
import { InputError } from '../errors.js';
import type { Column } from '../io/columns.js';
import { statIfPresent } from '../io/files.js';
import { isParquet, listShards } from '../io/parquet-files.js';
import { LABEL_COLUMN_NAMES, type Rejection, type RowRange } from '../plan-row.js';
import { formatCount, quote } from '../text.js';
import { Fingerprint } from './fingerprint.js';
import { withPuzzlePositions } from './formats/puzzles.js';
import { openTextTable } from './formats/text.js';
import { type ParsedRow, RowParser } from './row.js';
import type { PlanTable } from './table.js';

/** Row numbers are held in 32 bits. */
const MAX_ROWS = 4_000_000_000;
const LOOKS_LIKE_GAME_ID = /^(source_?)?game[\s_-]?(id|url|number|no)?$/i;

const isLabelColumn = (name: string): boolean => (LABEL_COLUMN_NAMES as readonly string[]).includes(name);

async function filesOf(path: string): Promise<string[]> {
  const stats = statIfPresent(path);
  if (!stats && path !== '-') throw new InputError(`the plan ${path} does not exist. Check the path.`);
  if (stats?.isFile()) return [path];
  if (!stats?.isDirectory()) {
    throw new InputError(`the plan ${path} is a pipe, but a plan is read more than once. Save it to a file.`);
  }
  const shards = await listShards(path);
  if (!shards.length) throw new InputError(`the folder ${path} holds no .parquet file. Name the plan's file itself.`);
  return shards;
}

/** A plan in any format, as valid rows and rejections. */
export class Plan {
  readonly file: string;
  readonly sha256: string;
  readonly rows: number;
  readonly extraColumns: Column[];
  readonly hasSplits: boolean;
  readonly notes: string[];
  readonly warnings: string[] = [];
  private readonly parser: RowParser;
  /** Where the table's columns are, once those named like a label column are left out. */
  private readonly kept: number[];

  private constructor(
    readonly path: string,
    private readonly table: PlanTable,
    readonly fingerprint: Fingerprint,
    replaced: Set<string>,
    chess960: boolean,
  ) {
    const names = table.columns.map(({ name }) => name);
    for (const name of names.filter(isLabelColumn)) replaced.add(name);
    this.kept = names.flatMap((name, place) => (isLabelColumn(name) ? [] : place));
    const columns = table.columns.filter(({ name }) => !isLabelColumn(name));
    this.parser = new RowParser(path, columns, chess960);
    this.file = basename(resolve(path));
    this.sha256 = fingerprint.sha256;
    this.rows = table.rows;
    this.extraColumns = this.parser.extraColumns;
    this.hasSplits = names.includes('split');
    this.notes = [...table.notes];
    if (replaced.size) this.notes.push(`The plan's own ${[...replaced].join(', ')} will be replaced by new values.`);
    const gameLike = names.includes('source_game_id') ? undefined : names.find((name) => LOOKS_LIKE_GAME_ID.test(name));
    if (gameLike) {
      this.warnings.push(
        `${path} has no source_game_id, so each position counts as its own game. ` +
          `If ${quote(gameLike)} names games, rename it to keep each game in one split.`,
      );
    }
  }

  static async open(path: string, chess960: boolean, signal: AbortSignal): Promise<Plan> {
    const files = await filesOf(path);
    const fingerprint = await Fingerprint.take(path, files, signal);
    const replaced = new Set<string>();
    const isWanted = (name: string): boolean => !(isLabelColumn(name) && replaced.add(name));
    // Arrow is slow to load, and a text plan has no need of it.
    const stored =
      files[0] !== path || (await isParquet(path))
        ? await (await import('./formats/parquet.js')).openParquetTable(path, files, isWanted)
        : await openTextTable(path, signal);
    const table = withPuzzlePositions(stored);
    if (table.isChess960 && !chess960) throw new InputError(`${path} was made for Chess960. Add --chess960.`);
    if (table.rows === 0) throw new InputError(`${path} holds no positions. Give a plan with at least one row.`);
    if (table.rows > MAX_ROWS) throw new InputError(`${path} has over ${formatCount(MAX_ROWS)} rows. Divide it.`);
    return new Plan(path, table, fingerprint, replaced, chess960);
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
        await this.fingerprint.assertUnchanged([file]);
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
}
