// `export`: writes a dataset again, shard for shard, with its moves as ids.

import { join } from 'node:path';
import type { JobContext } from '../../context.js';
import { extraColumnsOf, openShard } from '../../dataset/reader.js';
import { Scan, type ShardOutput, shardSlices } from '../../dataset/scan.js';
import { InputError, must } from '../../errors.js';
import { sha256OfFile } from '../../io/hash.js';
import { compiledUrl, GENERATOR } from '../../io/package.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import {
  type DatasetManifest,
  type ExportAddition,
  type ExportManifest,
  MANIFEST_FILE,
  SCHEMA_VERSION,
  usesBundledEngine,
  VOCABULARY_FILE,
} from '../../store/manifest.js';
import { readDatasetManifest, refusePart } from '../../store/open.js';
import { holdoutOf } from '../../store/parents.js';
import { completeFolder, pendingPath, writeListedFile, writeNewFolder } from '../../store/write.js';
import { quote } from '../../text.js';
import { SOURCE_COLUMNS } from './additions.js';
import { makeExportCard } from './card.js';
import { fieldsWith } from './row.js';
import type { ExportScan } from './thread.js';

export interface ExportOptions {
  output: string;
  vocab: VocabularyName;
  with?: ExportAddition[] | undefined;
  license?: string | undefined;
  workers?: number | undefined;
}

/** A human model must be able to get the same scores again, on any machine and before the move is known. */
function checkTeacher(folder: string, manifest: DatasetManifest): void {
  const { search_played, chess960, threads, engine_options } = manifest.recipe;
  const obstacles = {
    'an engine other than the bundled one': !usesBundledEngine(manifest),
    '--search-played, which gives the played move away': search_played,
    '--chess960': chess960,
    '--threads': threads > 1,
    '--engine-option': engine_options.length > 0,
  };
  const [obstacle] = Object.entries(obstacles).find(([, applies]) => applies) ?? [];
  if (!obstacle) return;
  throw new InputError(
    `features cannot be made from ${folder}: it was labelled with ${obstacle}. Label its plan with --stockfish bundled --preset fast.`,
  );
}

function checkAdditions(folder: string, manifest: DatasetManifest, additions: ExportAddition[]): void {
  const { extra_columns } = manifest;
  if (additions.includes('features')) checkTeacher(folder, manifest);
  for (const addition of additions) {
    const needed = SOURCE_COLUMNS[addition];
    if (needed && !extra_columns.some(({ name }) => name === needed)) {
      throw new InputError(
        `${folder} has no ${needed} column, which ${addition} is made from. ` +
          `Leave it out of --with, or label a plan that \`gen-policy plan${needed === 'history' ? ' --history' : ''}\` sampled from games.`,
      );
    }
  }
}

export async function exportDataset(
  folder: string,
  options: ExportOptions,
  outer: JobContext,
): Promise<ExportManifest> {
  const source = await readDatasetManifest(folder);
  refusePart(folder, source, 'Export');
  const vocabulary = new Vocabulary(options.vocab);
  const additions = options.with ?? [];
  checkAdditions(folder, source, additions);
  const fields = fieldsWith(additions);
  const isPassedOn = ({ name }: { name: string }): boolean => !Object.hasOwn(fields, name);
  for (const { name } of source.extra_columns.filter((column) => !isPassedOn(column)))
    outer.log.warn(`the plan's own column ${quote(name)} is replaced by the export's.`);
  return writeNewFolder(options.output, outer, async (locked, context) => {
    async function* outputs(): AsyncGenerator<ShardOutput<ExportScan>> {
      for (const [number, shard] of source.shards.entries()) {
        const file = await openShard(folder, shard);
        const target = { path: pendingPath(locked, number), extraColumns: extraColumnsOf(file) };
        yield { target, slices: shardSlices(file, undefined) };
      }
    }
    const scanning = {
      module: compiledUrl('export/parquet/thread.js'),
      settings: { recipe: source.recipe, vocab: options.vocab, additions, locked },
      title: 'Exporting',
      rows: source.rows,
      workers: options.workers,
    };
    const written = await Scan.run(scanning, context, (scan: Scan<ExportScan>) => scan.write(outputs()));
    const shards = source.shards.map((shard, number) => ({
      ...shard,
      ...must(written[number]),
      path: pendingPath(locked, number),
    }));
    const manifest: ExportManifest = {
      schema_version: SCHEMA_VERSION,
      kind: 'export',
      generator: GENERATOR,
      vocabulary: vocabulary.record,
      parent: { manifest_sha256: await sha256OfFile(join(folder, MANIFEST_FILE)) },
      recipe: source.recipe,
      engines: source.engine_builds.map(({ engine_id, name, rows }) => ({ engine_id, name, rows })),
      license: options.license ?? source.license,
      holdout: holdoutOf(source),
      rows: source.rows,
      splits: source.splits,
      additions: options.with,
      extra_columns: source.extra_columns.filter(isPassedOn),
      shards,
      files: [await writeListedFile(locked, VOCABULARY_FILE, vocabulary.json)],
    };
    await completeFolder(locked, manifest, { shards, card: makeExportCard(manifest, vocabulary, additions) });
    return manifest;
  });
}
