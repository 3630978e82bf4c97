// The card of an export to Parquet.

import { fieldTable, formulaBlock, licenceNote } from '../../dataset/card/card.js';
import { codeBlock, escapeMarkdown, frontMatter, markdownTable } from '../../dataset/card/markdown.js';
import { holdoutSection } from '../../dataset/card/origin.js';
import type { Vocabulary } from '../../players/vocabulary.js';
import { type ExportAddition, type ExportManifest, VOCABULARY_FILE } from '../../store/manifest.js';
import { holdoutOf } from '../../store/parents.js';
import { formatCount, plural } from '../../text.js';
import { fieldsWith } from './columns.js';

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

export function makeExportCard(manifest: ExportManifest, vocabulary: Vocabulary, additions: ExportAddition[]): string {
  const { rows, splits, recipe, parent, license } = manifest;
  const engines = [...new Set(manifest.engines.map(({ name }) => escapeMarkdown(name)))].join(' and ');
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
  const sections = [
    frontMatter(manifest),
    `# Chess policy labels, as ${vocabulary.name} move ids`,
    `${plural(rows, 'position')}, each with a probability for every legal move. All rows are engine-labelled, by ${engines}.`,
    formulaBlock(recipe),
    '## Load it',
    codeBlock('python', snippet),
    'Multiply the loss by `weight`, and leave out rows without legal moves.',
    markdownTable(
      ['Split', 'Rows', 'Games'],
      Object.entries(splits).map(([name, split]) => [`\`${name}\``, formatCount(split.rows), formatCount(split.games)]),
    ),
    ...holdoutSection(holdoutOf(manifest)),
    '## Vocabulary',
    `\`${VOCABULARY_FILE}\` is the array of all ${plural(vocabulary.tokens.length, 'token')}; an id is a place in it. ` +
      spelling(vocabulary, recipe.chess960),
    '## Fields',
    fieldTable(fieldsWith(additions), manifest.extra_columns),
    '## Source',
    `Made by \`gen-policy export --vocab ${vocabulary.name}${added}\` from the dataset whose manifest has the SHA-256 ` +
      `\`${parent.manifest_sha256}\`. \`manifest.json\` holds the recipe and the hash of every file; \`gen-policy verify .\` checks them.`,
    ...licenceNote(license),
  ];
  return `${sections.join('\n\n')}\n`;
}
