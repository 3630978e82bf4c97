// The export to Parquet, with moves as ids: what it needs of a dataset, and what it adds to the manifest.

import type { Log } from '../../context.js';
import { InputError } from '../../errors.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import { type DatasetManifest, type ExportAddition, usesBundledEngine, VOCABULARY_FILE } from '../../store/manifest.js';
import { writeListedFile } from '../../store/write.js';
import { quote } from '../../text.js';
import type { ExportFormat } from '../export.js';
import { makeExportCard } from './card.js';
import { fieldsWith, SOURCE_COLUMNS } from './columns.js';
import type { ParquetSettings } from './thread.js';
export interface ParquetOptions {
  vocab: VocabularyName;
  with?: ExportAddition[];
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
  if (additions.includes('features')) checkTeacher(folder, manifest);
  for (const addition of additions) {
    const needed = SOURCE_COLUMNS[addition];
    if (needed && !manifest.extra_columns.some(({ name }) => name === needed)) {
      throw new InputError(
        `${folder} has no ${needed} column, which ${addition} is made from. ` +
          `Leave it out of --with, or label a plan that \`gen-policy plan${needed === 'history' ? ' --history' : ''}\` sampled from games.`,
      );
    }
  }
}

export function parquetFormat(
  folder: string,
  source: DatasetManifest,
  options: ParquetOptions,
  log: Log,
): ExportFormat<ParquetSettings> {
  const { vocab, with: additions = [] } = options;
  checkAdditions(folder, source, additions);
  const fields = fieldsWith(additions);
  for (const { name } of source.extra_columns)
    if (Object.hasOwn(fields, name)) log.warn(`the plan's own column ${quote(name)} is replaced by the export's.`);
  return {
    thread: 'export/parquet/thread.js',
    settings: { vocab, additions },
    async finish(common, locked) {
      const vocabulary = new Vocabulary(vocab);
      const manifest = {
        ...common,
        vocabulary: vocabulary.record,
        additions: options.with,
        extra_columns: source.extra_columns.filter(({ name }) => !Object.hasOwn(fields, name)),
        files: [await writeListedFile(locked, VOCABULARY_FILE, vocabulary.json)],
      };
      return { manifest, card: makeExportCard(manifest, vocabulary, additions) };
    },
  };
}
