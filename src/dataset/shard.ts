import { must } from '../errors.js';
import type { Cell, Column } from '../io/columns.js';
import { type WriteOptions, writeDurably } from '../io/durable.js';
import { encodeParquet } from '../io/parquet-write.js';
import type { Build } from '../recipe/build.js';
import { type Recipe, recipeSchema } from '../recipe/recipe.js';
import type { Shard, Summary } from '../store/manifest.js';
import { type BuildRun, extendRuns } from './provenance.js';
import type { Row, StandardFields } from './row.js';
import { ROW_COLUMNS, SCHEMA_VERSION } from './schema.js';
import { SummaryTally } from './summary.js';

export interface ShardLayout {
  recipe: Recipe;
  extraColumns: Column[];
}

export interface RowWithBuild {
  row: Row;
  build: Build;
}

/** All that the manifest needs to know of a shard, but for its final name. */
export interface ShardRecord extends Omit<Shard, 'file'> {
  runs: BuildRun[];
  summary: Summary;
}

const STANDARD_NAMES = ROW_COLUMNS.map(({ name }) => name as keyof StandardFields);

/** The same bytes whatever the order of the recipe's keys. */
export function shardMetadata(recipe: Recipe): unknown {
  return { schema_version: SCHEMA_VERSION, recipe: recipeSchema.parse(recipe) };
}

/** The one encoder of rows. It embeds only the schema version and the recipe, so equal rows give equal bytes. */
export function encodeRows(
  { recipe, extraColumns }: ShardLayout,
  batches: AsyncIterable<Row[]> | Iterable<Row[]>,
): AsyncGenerator<Uint8Array> {
  const cell = (row: Row, column: number): Cell => {
    const name = STANDARD_NAMES[column];
    return name ? row[name] : (row.extras[column - STANDARD_NAMES.length] ?? null);
  };
  return encodeParquet({ columns: [...ROW_COLUMNS, ...extraColumns], metadata: shardMetadata(recipe), cell }, batches);
}

/** Watches the rows of one shard go by. */
export class ShardTally {
  private readonly runs: BuildRun[] = [];
  private readonly summary: SummaryTally;

  constructor(extraColumns: Column[]) {
    this.summary = new SummaryTally(extraColumns);
  }

  add({ row, build }: RowWithBuild): Row {
    this.summary.addRow(row);
    extendRuns(this.runs, { build, split: row.split, first_row: row.plan_index, end_row: row.plan_index + 1, rows: 1 });
    return row;
  }

  record({ bytes, sha256 }: Pick<Shard, 'bytes' | 'sha256'>): ShardRecord {
    const { runs } = this;
    const { split, first_row } = must(runs[0]);
    const rows = runs.reduce((sum, run) => sum + run.rows, 0);
    const { end_row } = must(runs.at(-1));
    return { split, rows, bytes, sha256, first_row, end_row, runs, summary: this.summary.summary() };
  }
}

/** Writes one or more rows of one split, in plan order. */
export async function writeShard(
  path: string,
  layout: ShardLayout,
  batches: AsyncIterable<RowWithBuild[]>,
  options: WriteOptions,
): Promise<ShardRecord> {
  const tally = new ShardTally(layout.extraColumns);
  async function* tallied(): AsyncGenerator<Row[]> {
    for await (const batch of batches) yield batch.map((built) => tally.add(built));
  }
  return tally.record(await writeDurably(path, encodeRows(layout, tallied()), options));
}
