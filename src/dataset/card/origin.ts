// The card's account of where the rows came from.

import { flagOf } from '../../recipe/recipe.js';
import { type Holdout, type InputRecord, ruleFlags, ruleOf } from '../../splits/holdout.js';
import type { DatasetManifest } from '../../store/manifest.js';
import {
  type Ancestor,
  firstSources,
  leftOutCounts,
  type Sampling,
  type SelectionRecord,
} from '../../store/provenance.js';
import { formatCount, plural } from '../../text.js';
import { escapeMarkdown, markdownTable, type Section, tableIfAny } from './markdown.js';

const hashOf = ({ sha256 }: InputRecord): string => (sha256 ? `\`${sha256}\`` : 'not read to its end');

function fileTable(title: string, inputs: readonly InputRecord[]): string {
  const lines = inputs.map((input) => [
    escapeMarkdown(input.file) + (input.files ? ` (${plural(input.files, 'file')})` : ''),
    hashOf(input),
  ]);
  return tableIfAny([title, 'SHA-256'], lines);
}

function ancestorTable(title: string, ancestors: readonly Ancestor[]): string {
  const lines = ancestors.map((one) => [escapeMarkdown(one.file), formatCount(one.rows), hashOf(one)]);
  return markdownTable([title, 'Rows', "SHA-256 (of a dataset, its manifest's)"], lines);
}

/** Leaves out what was not set. */
function settingTable(settings: Record<string, unknown>): string {
  const lines = Object.entries(settings)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([key, value]) => [escapeMarkdown(flagOf(key)), value === true ? 'yes' : escapeMarkdown(String(value))]);
  return tableIfAny(['Setting', 'Value'], lines);
}

function ofSampling({ self_play, kept, filters, quotas, seed }: Sampling): Section {
  return [
    'The positions were sampled by `gen-policy plan`.',
    settingTable({ ...filters, ...quotas, seed }),
    self_play && `They include ${plural(self_play.games, 'self-play game')} of ${escapeMarkdown(self_play.engine_id)}.`,
    kept && ancestorTable('Rows were kept from', [kept]),
  ];
}

function ofSelection(selection: SelectionRecord, { splitting, engine_builds }: DatasetManifest): Section {
  const { parents, where, keep_duplicates, rows, shuffle, splits, left_out } = selection;
  const seed = rows || shuffle ? selection.seed : undefined;
  const leftOut = leftOutCounts(left_out).map(({ meaning, count }) => [meaning, formatCount(count)]);
  const hasMergedBuilds = shuffle && engine_builds.length > 0;
  return [
    'The rows were taken from other datasets by `gen-policy select`, with their scores.',
    ancestorTable('Parent', parents),
    settingTable({ where, keep_duplicates, rows, shuffle, seed, splits, split_seed: splits && splitting.split_seed }),
    tableIfAny(['A row was left out if it', 'Rows'], leftOut) || 'No row was left out.',
    hasMergedBuilds &&
      'Since the rows are shuffled, one build below stands for all of the parents with its `engine_id`.',
  ];
}

/** For the card of any kind of folder. */
export function holdoutSection(holdout: Holdout): string[] {
  const { split_by, given_splits, excluded } = holdout;
  const rule = ruleOf(holdout);
  const how =
    rule && `${given_splits ? 'Rows that came without a split' : 'They'} were dealt by \`${ruleFlags(rule)}\`.`;
  const withGames = excluded.filter(({ contents }) => contents);
  const byPosition = excluded.filter(({ contents }) => !contents);
  return [
    `No game${split_by === 'player' ? ' or player' : ''} is in two splits. ${how ?? 'Every row came with its split.'}`,
    fileTable('Excluded, with their games', withGames),
    fileTable('Excluded, by position only', byPosition),
  ].filter(Boolean);
}

/** Empty if the plan does not say how it was made. */
export function originSection(manifest: DatasetManifest): Section {
  const { sampling, selection } = manifest;
  if (!sampling && !selection) return [];
  return [
    '## Where the rows come from',
    ...(sampling ? ofSampling(sampling) : []),
    ...(selection ? ofSelection(selection, manifest) : []),
    fileTable('Source of positions', firstSources(manifest)),
  ];
}
