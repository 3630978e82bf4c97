// A Parquet file, or a folder of them, as a plan.

import { relative } from 'node:path';
import { InputError, must } from '../../errors.js';
import { type Cell, type Column, STRING, typeName } from '../../io/table/columns.js';
import { refuseLargeGroup } from '../../io/table/parquet-groups.js';
import { inspectParquet, readParquet } from '../../io/table/parquet-read.js';
import { METADATA_KEY } from '../../io/table/parquet-write.js';
import { GIVEN_SPLITS } from '../../splits/holdout.js';
import type { Parent } from '../../splits/inherit.js';
import { holdoutOfSampling, parentsOfShards } from '../../store/parents.js';
import { firstSources } from '../../store/provenance.js';
import { quote } from '../../text.js';
import { type PlanRecord, recordOf } from '../file.js';
import { bareName, canonicalName, MOVE_COLUMNS, type PlanTable, type RawRow } from '../table.js';

interface PlanFile {
  path: string;
  firstRow: number;
  rows: number;
  /** The file's own spelling of each column. */
  stored: Map<string, string>;
  /** Values from folders named like `split=train`, which partitioned writers leave out of the file. */
  partition: Map<string, Cell>;
}

function partitionOf(root: string, path: string): Map<string, Cell> {
  const folders = relative(root, path).matchAll(/([^\\/=]+)=([^\\/]*)[\\/]/g);
  return new Map(
    Array.from(folders, ([, key = '', value = '']) => [
      canonicalName(key),
      value === '__HIVE_DEFAULT_PARTITION__'
        ? null
        : (new URLSearchParams(`v=${value.replaceAll('+', '%2B')}`).get('v') ?? ''),
    ]),
  );
}

/** Writers differ in the width of offsets, which does not change the values. */
const shapeOf = (column: Column): string => JSON.stringify(column.type).replaceAll(',"large":true', '');

function addColumns(columns: Map<string, Column>, path: string, found: Column[]): void {
  for (const column of found) {
    const known = columns.get(column.name);
    if (!known || known.type.kind === 'null') columns.set(column.name, column);
    else if (column.type.kind !== 'null' && shapeOf(known) !== shapeOf(column)) {
      throw new InputError(
        `${path}: column ${quote(column.name)} is ${typeName(column.type)} here, but ${typeName(known.type)} in ` +
          'an earlier file. Write the files with one schema.',
      );
    }
  }
}

async function* readFiles(files: PlanFile[], columns: Column[], firstRow: number): AsyncGenerator<RawRow[]> {
  for (const file of files) {
    if (file.firstRow + file.rows <= firstRow) continue;
    const names = columns.flatMap(({ name }) => file.stored.get(name) ?? []);
    const places = columns.map(({ name }) => (file.stored.has(name) ? names.indexOf(must(file.stored.get(name))) : -1));
    const constants = columns.map(({ name }) => file.partition.get(name) ?? null);
    for await (const batch of readParquet(file.path, {
      columns: names,
      firstRow: Math.max(0, firstRow - file.firstRow),
    })) {
      yield must(batch[0]).map((_, row) => ({
        cells: places.map((place, column) => (place < 0 ? constants[column] : batch[place]?.[row]) as Cell),
      }));
    }
  }
}

function parentOfFile(path: string, record: PlanRecord): Parent | undefined {
  const holdout = record.holdout ?? (record.sampling && holdoutOfSampling(record.sampling));
  return holdout && { name: path, holdout, sources: firstSources(record) };
}

/** One Parquet file, or the files under `root`. Columns for which `isWanted` is false are never decoded. */
export async function openParquetTable(
  root: string,
  paths: string[],
  isWanted: (name: string, all: Column[]) => boolean,
): Promise<PlanTable> {
  const byName = new Map<string, Column>();
  const files: PlanFile[] = [];
  let rows = 0;
  let isChess960 = false;
  let sampling: PlanTable['sampling'];
  const parents = new Set<Parent>();
  const ofShards = await parentsOfShards(paths);
  const unrecorded = { name: root, holdout: GIVEN_SPLITS, sources: [] };
  for (const path of paths) {
    const info = await inspectParquet(path);
    const unsupported = info.unsupported.find(({ name }) => isWanted(name, info.columns));
    if (unsupported) {
      throw new InputError(
        `${path}: column ${quote(unsupported.name)} has the type ${unsupported.type}, which \`datasets\` cannot load. ` +
          'Cast it or drop it.',
      );
    }
    const wanted = info.columns.filter(({ name }) => isWanted(name, info.columns));
    const stored = new Map(wanted.map(({ name }) => [canonicalName(name), name]));
    if (stored.size < wanted.length) throw new InputError(`${path}: two columns have the same name. Rename one.`);
    if (!stored.has('fen')) {
      const names = info.columns.map(({ name }) => name).join(', ');
      const advice = info.columns.some(({ name }) => MOVE_COLUMNS.includes(bareName(name)))
        ? 'These are games; sample positions from them with `gen-policy plan`'
        : 'Name the column of positions "fen"';
      throw new InputError(`${path} has no "fen" column, only ${quote(names, 300)}. ${advice}.`);
    }
    for (const group of info.groups) refuseLargeGroup(path, group, { columns: [...stored.values()] });
    const partition = partitionOf(root, path);
    addColumns(byName, path, [
      ...wanted.map(({ name, type }) => ({ name: canonicalName(name), type })),
      ...[...partition.keys()].filter((name) => !stored.has(name)).map((name) => ({ name, type: STRING })),
    ]);
    files.push({ path, firstRow: rows, rows: info.rows, stored, partition });
    rows += info.rows;
    const record = recordOf(info);
    if (path === root) sampling = record.sampling;
    parents.add(ofShards.get(path) ?? parentOfFile(path, record) ?? unrecorded);
    isChess960 ||= info.metadata.get(METADATA_KEY)?.includes('"chess960":true') === true;
  }
  const columns = [...byName.values()];
  return {
    columns,
    rows,
    notes: [],
    isChess960,
    sampling,
    parents: [...parents],
    read: (firstRow) => readFiles(files, columns, firstRow),
    fileOf: (row) => must(files.findLast((file) => file.firstRow <= row)).path,
  };
}
