import { join } from 'node:path';
import { type JobContext, progressCounter, withProgress } from '../../context.js';
import { rowFaults } from '../../dataset/check-row.js';
import { writeNewFolder } from '../../dataset/derive.js';
import { extraColumnsOf, readShard, soundShardPath } from '../../dataset/reader.js';
import type { Row } from '../../dataset/row.js';
import { columnsOf, SCHEMA_VERSION } from '../../dataset/schema.js';
import { placeShards, writeCardAndManifest } from '../../dataset/write.js';
import { InputError } from '../../errors.js';
import type { Cell } from '../../io/columns.js';
import { writeDurably } from '../../io/durable.js';
import { sha256OfFile } from '../../io/hash.js';
import { encodeParquet } from '../../io/parquet-write.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import { guarded } from '../../store/folder.js';
import { MANIFEST_FILE, type Manifest, readManifest, refusePart, type Shard } from '../../store/manifest.js';
import { quote } from '../../text.js';
import { type FileRecord, manifestHead, type TrainingManifest, writeVocabulary } from '../vocabulary-file.js';
import { makeExportCard } from './card.js';
import { EXPORT_FIELDS, type ExportFields, exportFields } from './row.js';

const OWN_NAMES = Object.keys(EXPORT_FIELDS) as (keyof ExportFields)[];

export interface ExportOptions {
  output: string;
  vocab: VocabularyName;
  license?: string | undefined;
}

export interface ExportManifest
  extends TrainingManifest,
    Pick<Manifest, 'recipe' | 'license' | 'rows' | 'splits' | 'extra_columns' | 'shards'> {
  parent: { manifest_sha256: string };
  engines: { engine_id: string; name: string; rows: number }[];
  files: FileRecord[];
}

const isPassedOn = ({ name }: { name: string }): boolean => !Object.hasOwn(EXPORT_FIELDS, name);

/** Ids hide what they stand for, so a row that is wrong is stopped here. */
async function* encodeShard(
  path: string,
  { recipe }: Manifest,
  vocabulary: Vocabulary,
  onRows: (rows: number) => void,
): AsyncGenerator<Uint8Array> {
  const extraColumns = await extraColumnsOf(path);
  const passesOn = extraColumns.map(isPassedOn);
  function cellsOf(row: Row): Cell[] {
    const [fault] = rowFaults(row, recipe);
    if (fault) throw new InputError(`${path}, row ${row.plan_index}: ${fault}. Run \`gen-policy verify\`.`);
    const fields = exportFields(row, vocabulary, recipe.chess960);
    return [...OWN_NAMES.map((name) => fields[name]), ...row.extras.filter((_, place) => passesOn[place])];
  }
  async function* batches(): AsyncGenerator<Cell[][]> {
    for await (const rows of readShard(path)) {
      yield rows.map(cellsOf);
      onRows(rows.length);
    }
  }
  const layout = {
    columns: [...columnsOf(EXPORT_FIELDS), ...extraColumns.filter(isPassedOn)],
    metadata: { schema_version: SCHEMA_VERSION, vocabulary: vocabulary.name },
    cell: (cells: Cell[], column: number): Cell => cells[column] ?? null,
  };
  yield* encodeParquet(layout, batches());
}

/** Writes a dataset again, shard for shard, with its moves as ids. */
export async function exportDataset(folder: string, order: ExportOptions, outer: JobContext): Promise<ExportManifest> {
  const source = await readManifest(folder);
  refusePart(folder, source, 'Export');
  const vocabulary = new Vocabulary(order.vocab);
  for (const { name } of source.extra_columns.filter((column) => !isPassedOn(column)))
    outer.log.warn(`the plan's own column ${quote(name)} is replaced by the export's.`);
  return writeNewFolder(order.output, MANIFEST_FILE, outer, async (locked, { log, signal }) => {
    const pending: (Shard & { path: string })[] = [];
    await withProgress(log, { title: 'Exporting', unit: 'rows', total: source.rows }, async (progress) => {
      const onRows = progressCounter(progress, signal);
      for (const shard of source.shards) {
        const path = join(locked.work, `${pending.length}.shard`);
        const bytes = encodeShard(await soundShardPath(folder, shard), source, vocabulary, onRows);
        pending.push({ ...shard, ...(await writeDurably(path, bytes, guarded(locked))), path });
      }
    });
    await placeShards(order.output, pending, guarded(locked));
    const manifest: ExportManifest = {
      ...manifestHead('export', vocabulary),
      parent: { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) },
      recipe: source.recipe,
      engines: source.engine_builds.map(({ engine_id, name, rows }) => ({ engine_id, name, rows })),
      license: order.license ?? source.license,
      rows: source.rows,
      splits: source.splits,
      extra_columns: source.extra_columns.filter(isPassedOn),
      shards: pending.map(({ path: _path, ...shard }) => shard),
      files: [await writeVocabulary(locked, vocabulary)],
    };
    await writeCardAndManifest(order.output, makeExportCard(manifest, vocabulary), manifest, guarded(locked));
    return manifest;
  });
}
