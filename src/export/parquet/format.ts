// The export to Parquet, with moves as ids: what it needs of a dataset, its manifest and its card.

import type { Log } from '../../context.js';
import { fieldTable } from '../../dataset/card/card.js';
import { codeBlock } from '../../dataset/card/sections.js';
import type { Labels } from '../../dataset/labels.js';
import { InputError } from '../../errors.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import { DEFAULT_RECIPE } from '../../recipe/recipe.js';
import { type ExportManifest, usesBundledEngine, VOCABULARY_FILE } from '../../store/manifest.js';
import { writeListedFile } from '../../store/write.js';
import { plural, quote } from '../../text.js';
import { makeExportCard } from '../card.js';
import type { ExportFormat } from '../export.js';
import { type ExportAddition, fieldsWith, SOURCE_COLUMNS, withCompanions } from './columns.js';
import type { ParquetSettings } from './thread.js';

const BOARD_LINE = '\nplanes = np.frombuffer(row["board"], np.uint8).reshape(16, 8, 8) / np.float32(100)';

function spelling({ mirrors, lc0Spelling }: Vocabulary, chess960: boolean): string {
  return [
    mirrors
      ? 'When Black moves, the ranks of a token are mirrored: e7e5 has the id of `e2e4`. `fen` is not mirrored.'
      : 'Tokens are UCI moves, as they are for either colour.',
    lc0Spelling || chess960 ? 'Castling is spelled king takes rook, as in `e1h1`.' : 'Castling is spelled `e1g1`.',
    ...(lc0Spelling ? ["A promotion to a knight has the plain move's id."] : []),
  ].join(' ');
}

function makeCard(manifest: ExportManifest, vocabulary: Vocabulary, additions: ExportAddition[]): string {
  const { splits, recipe } = manifest;
  const added = additions.length ? ` --with ${additions.join(',')}` : '';
  const boardLine = additions.includes('board') ? BOARD_LINE : '';
  const snippet = `import os

import numpy as np
from datasets import load_dataset

dataset = load_dataset(os.getcwd())  # run in this folder, or give its path
row = dataset["${Object.keys(splits)[0]}"][0]
mask = np.zeros(${vocabulary.tokens.length}, bool)
mask[row["legal_move_ids"]] = True
target = np.zeros(${vocabulary.tokens.length}, np.float32)
target[row["legal_move_ids"]] = row["probabilities"]${boardLine}`;
  return makeExportCard(manifest, {
    title: `Chess policy labels, as ${vocabulary.name} move ids`,
    each: 'a probability for every legal move',
    hasPolicy: true,
    loading: [codeBlock('python', snippet), 'Multiply the loss by `weight`, and leave out rows without legal moves.'],
    contents: [
      '## Vocabulary',
      `\`${VOCABULARY_FILE}\` is the array of all ${plural(vocabulary.tokens.length, 'token')}; an id is a place in it. ` +
        spelling(vocabulary, recipe?.chess960 === true),
      '## Fields',
      fieldTable(fieldsWith(additions), manifest.extra_columns),
    ],
    flags: `--vocab ${vocabulary.name}${added}`,
  });
}

export interface ParquetOptions {
  vocab: VocabularyName;
  with?: ExportAddition[];
}

/** A human model must be able to get the same scores again, on any machine and before the move is known. */
function checkTeacher({ folder, manifest }: Labels): void {
  const { search_played, chess960, threads, engine_options } = manifest?.recipe ?? DEFAULT_RECIPE;
  const obstacles = {
    'another tool': !manifest,
    'an engine other than the bundled one': manifest && !usesBundledEngine(manifest),
    '--search-played, which gives the played move away': search_played,
    '--chess960': chess960,
    '--threads': threads > 1,
    '--engine-option': engine_options.length > 0,
  };
  const [obstacle] = Object.entries(obstacles).find(([, applies]) => applies) ?? [];
  if (!obstacle) return;
  throw new InputError(
    `features cannot be made from ${folder}: it was labelled with ${obstacle}. Label its plan with --stockfish bundled --preset bulk.`,
  );
}

function checkAdditions(source: Labels, additions: ExportAddition[]): void {
  if (additions.includes('features')) checkTeacher(source);
  for (const addition of additions) {
    const needed = SOURCE_COLUMNS[addition];
    if (needed && !source.extra_columns.some(({ name }) => name === needed)) {
      throw new InputError(
        `${source.folder} has no ${needed} column, which ${addition} is made from. ` +
          `Leave it out of --with, or label a plan that \`gen-policy plan${needed === 'history' ? ' --history' : ''}\` sampled from games.`,
      );
    }
  }
}

export function parquetFormat(source: Labels, options: ParquetOptions, log: Log): ExportFormat<ParquetSettings> {
  const { vocab } = options;
  const additions = withCompanions(options.with ?? []);
  checkAdditions(source, additions);
  const fields = fieldsWith(additions);
  for (const { name } of source.extra_columns)
    if (Object.hasOwn(fields, name)) log.warn(`the plan's own column ${quote(name)} is replaced by the export's.`);
  return {
    thread: 'export/parquet/thread.js',
    settings: { vocab, additions },
    async finish(common, _counts, locked) {
      const vocabulary = new Vocabulary(vocab);
      const manifest = {
        ...common,
        vocabulary: vocabulary.record,
        additions: options.with && additions,
        extra_columns: source.extra_columns.filter(({ name }) => !Object.hasOwn(fields, name)),
        files: [await writeListedFile(locked, VOCABULARY_FILE, vocabulary.json)],
      };
      return { manifest, card: makeCard(manifest, vocabulary, additions) };
    },
  };
}
