// `export`: writes a dataset again, shard for shard, with its moves as ids.

import { join } from 'node:path';
import { type JobContext, type Progress, withProgress } from '../../context.js';
import { rowFaults } from '../../dataset/check-row.js';
import { extraColumnsOf, openShard, readBatches, rowsOf, type ShardFile } from '../../dataset/reader.js';
import type { Row } from '../../dataset/row.js';
import { columnsOf } from '../../dataset/schema.js';
import { InputError } from '../../errors.js';
import type { Cell } from '../../io/columns.js';
import { sha256OfFile } from '../../io/hash.js';
import { GENERATOR } from '../../io/package.js';
import { cellAt, encodeParquet } from '../../io/parquet-write.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import type { Recipe } from '../../recipe/recipe.js';
import { writeLocked } from '../../store/folder.js';
import {
  type ExportManifest,
  MANIFEST_FILE,
  SCHEMA_VERSION,
  type Shard,
  VOCABULARY_FILE,
} from '../../store/manifest.js';
import { readDatasetManifest, refusePart } from '../../store/open.js';
import { completeFolder, type Placement, pendingPath, writeListedFile, writeNewFolder } from '../../store/write.js';
import { quote } from '../../text.js';
import { makeExportCard } from './card.js';
import { EXPORT_FIELDS, type ExportFields, exportFields } from './row.js';

const OWN_NAMES = Object.keys(EXPORT_FIELDS) as (keyof ExportFields)[];

export interface ExportOptions {
  output: string;
  vocab: VocabularyName;
  license?: string | undefined;
}

const isPassedOn = ({ name }: { name: string }): boolean => !Object.hasOwn(EXPORT_FIELDS, name);

/** Every row is checked here, because a wrong one is much harder to find once its moves are ids. */
function encodeShard(
  shard: ShardFile,
  recipe: Recipe,
  vocabulary: Vocabulary,
  progress: Progress,
): AsyncGenerator<Uint8Array> {
  const extraColumns = extraColumnsOf(shard);
  const passesOn = extraColumns.map(isPassedOn);
  function cellsOf(row: Row): Cell[] {
    const [fault] = rowFaults(row, recipe);
    if (fault) throw new InputError(`${shard.path}, row ${row.plan_index}: ${fault}. Run \`gen-policy verify\`.`);
    const fields = exportFields(row, vocabulary, recipe.chess960);
    return [...OWN_NAMES.map((name) => fields[name]), ...row.extras.filter((_, place) => passesOn[place])];
  }
  async function* batches(): AsyncGenerator<Cell[][]> {
    for await (const batch of progress.track(readBatches(shard))) yield rowsOf(batch).map(cellsOf);
  }
  const layout = {
    columns: [...columnsOf(EXPORT_FIELDS), ...extraColumns.filter(isPassedOn)],
    metadata: { schema_version: SCHEMA_VERSION, vocabulary: vocabulary.name },
    cell: cellAt,
  };
  return encodeParquet(layout, batches());
}

export async function exportDataset(
  folder: string,
  options: ExportOptions,
  outer: JobContext,
): Promise<ExportManifest> {
  const source = await readDatasetManifest(folder);
  refusePart(folder, source, 'Export');
  const vocabulary = new Vocabulary(options.vocab);
  for (const { name } of source.extra_columns.filter((column) => !isPassedOn(column)))
    outer.log.warn(`the plan's own column ${quote(name)} is replaced by the export's.`);
  return writeNewFolder(options.output, outer, async (locked, context) => {
    const shards: (Shard & Placement)[] = [];
    await withProgress(context, { title: 'Exporting', unit: 'rows', total: source.rows }, async (progress) => {
      for (const [number, shard] of source.shards.entries()) {
        const path = pendingPath(locked, number);
        const bytes = encodeShard(await openShard(folder, shard), source.recipe, vocabulary, progress);
        shards.push({ ...shard, ...(await writeLocked(locked, path, bytes)), path });
      }
    });
    const manifest: ExportManifest = {
      schema_version: SCHEMA_VERSION,
      kind: 'export',
      generator: GENERATOR,
      vocabulary: vocabulary.record,
      parent: { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) },
      recipe: source.recipe,
      engines: source.engine_builds.map(({ engine_id, name, rows }) => ({ engine_id, name, rows })),
      license: options.license ?? source.license,
      rows: source.rows,
      splits: source.splits,
      extra_columns: source.extra_columns.filter(isPassedOn),
      shards,
      files: [await writeListedFile(locked, VOCABULARY_FILE, vocabulary.json)],
    };
    await completeFolder(locked, manifest, { shards, card: makeExportCard(manifest, vocabulary) });
    return manifest;
  });
}
