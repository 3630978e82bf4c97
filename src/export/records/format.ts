// The export to a trainer's own format: what it needs of the labels, its manifest and its card.

import { codeBlock, markdownTable, tableIfAny } from '../../dataset/card/sections.js';
import type { Labels } from '../../dataset/labels.js';
import { InputError } from '../../errors.js';
import type { ExportManifest } from '../../store/manifest.js';
import { leftOutCounts } from '../../store/provenance.js';
import { formatCount, plural } from '../../text.js';
import { makeExportCard } from '../card.js';
import type { ExportFormat } from '../export.js';
import { RECORD_FORMATS, type RecordFormatName } from './formats.js';
import { LEFT_OUT } from './record.js';
import type { RecordSettings } from './thread.js';

/** lczero-training takes a folder for each split. */
const folderOf = (split: string): string => `data/${split}/`;

/** `prefix` leads to the export's folder. */
export function loadingOf(name: RecordFormatName, { splits }: ExportManifest, prefix: string): string[] {
  return RECORD_FORMATS[name].loading(new Map(Object.keys(splits).map((split) => [split, prefix + folderOf(split)])));
}

/** A sentence for each thing that some rows lack, with what stands in its place. */
export function unknownsOf(name: RecordFormatName, manifest: ExportManifest): string[] {
  const { rows, unknown_results, unknown_wdl, unknown_history } = manifest;
  const { unknownResult, unknownWdl, unknownHistory } = RECORD_FORMATS[name];
  const share = (count: number): string => `${formatCount(count)} of ${plural(rows, 'row')}`;
  return [
    ...(unknown_results
      ? [`${share(unknown_results)} have no \`result\` of 1-0, 0-1 or 1/2-1/2. ${unknownResult}.`]
      : []),
    ...(unknown_wdl ? [`${share(unknown_wdl)} have no WDL. ${unknownWdl}.`] : []),
    ...(unknown_history ? [`${share(unknown_history)} have no \`history\`. ${unknownHistory}.`] : []),
  ];
}

export const leftOutOf = ({ left_out = {} }: ExportManifest): ReturnType<typeof leftOutCounts> =>
  leftOutCounts(left_out, LEFT_OUT);

function makeCard(manifest: ExportManifest, { format: name, skipTactics }: RecordSettings): string {
  const { title, hasPolicy, fields } = RECORD_FORMATS[name];
  const [advice = '', ...lines] = loadingOf(name, manifest, '');
  const leftOut = leftOutOf(manifest).map(({ meaning, count }) => [meaning, formatCount(count)]);
  return makeExportCard(manifest, {
    title: `Chess labels, as ${title}`,
    each: hasPolicy ? 'a value and a probability for every legal move' : 'a score',
    hasPolicy,
    loading: [advice, codeBlock('text', lines.map((line) => line.trim()).join('\n'))],
    contents: [
      '## Records',
      markdownTable(['Field', 'Holds'], fields),
      ...unknownsOf(name, manifest),
      manifest.unknown_results ? '' : "Every row has its game's result.",
      tableIfAny(['A row of the source was left out if it', 'Rows'], leftOut),
    ],
    flags: `--format ${name}${skipTactics ? ' --skip-tactics' : ''}`,
  });
}

export function recordFormat(
  source: Labels,
  name: RecordFormatName,
  skipTactics: boolean,
): ExportFormat<RecordSettings> {
  const { ending, noChess960, unknownWdl, unknownHistory, fileRows } = RECORD_FORMATS[name];
  if (source.chess960 && noChess960)
    throw new InputError(
      `${source.folder} is Chess960, which --format ${name} cannot hold: ${noChess960}. Choose another format.`,
    );
  const settings = { format: name, fileRows: fileRows?.(source.rows), skipTactics };
  return {
    thread: 'export/records/thread.js',
    settings,
    pathOf: (shard, split) => folderOf(split) + shard + ending,
    finish(common, counts) {
      const leftOut = leftOutCounts(Object.fromEntries(counts), LEFT_OUT);
      const manifest: ExportManifest = {
        ...common,
        format: name,
        left_out: Object.fromEntries(leftOut.map(({ reason, count }) => [reason, count])),
        unknown_results: counts.get('unknown_results') ?? 0,
        unknown_wdl: unknownWdl ? (counts.get('unknown_wdl') ?? 0) : undefined,
        unknown_history: unknownHistory ? (counts.get('unknown_history') ?? 0) : undefined,
        extra_columns: [],
        files: [],
      };
      return Promise.resolve({ manifest, card: makeCard(manifest, settings) });
    },
  };
}
