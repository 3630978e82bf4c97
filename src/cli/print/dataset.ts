import { resolve } from 'node:path';
import { namesOf } from '../../splits/holdout.js';
import type { DatasetManifest, ForeignManifest } from '../../store/manifest.js';
import { alignColumns, formatBytes, formatCount, plural } from '../../text.js';
import type { Output } from '../session.js';

/** `load_dataset` fails on the current folder, and takes these names for its own loaders. */
const MISREAD_BY_DATASETS = /^([./]+|arrow|csv|json|parquet|text)$/;

export function describeShards(
  folder: string,
  { rows, splits, shards }: Pick<DatasetManifest, 'rows' | 'splits' | 'shards'>,
): { json: object; lines: string[] } {
  const bytes = shards.reduce((sum, shard) => sum + shard.bytes, 0);
  const table = Object.entries(splits).map(([name, split]) => [
    '',
    name,
    `${plural(split.rows, 'row')} from ${plural(split.games, 'game')}`,
  ]);
  return {
    json: { output: folder, rows, splits, shards: shards.length, bytes },
    lines: [
      `${folder}: ${plural(rows, 'row')} in ${plural(shards.length, 'shard')}, ${formatBytes(bytes)}`,
      ...alignColumns(table, 'lll'),
    ],
  };
}

export function loadingLines(folder: string): string[] {
  const path = MISREAD_BY_DATASETS.test(folder) ? resolve(folder) : folder;
  return [
    'Load it in Python, with `pip install datasets`:',
    `  from datasets import load_dataset; dataset = load_dataset(${JSON.stringify(path)})`,
  ];
}

/** The closing summary of a command that leaves a dataset. It ends with the line of Python that loads it. */
export function datasetOutput(
  folder: string,
  manifest: DatasetManifest | ForeignManifest,
  headline: string,
  facts: object = {},
): Output {
  const shards = describeShards(folder, manifest);
  if (manifest.kind === 'foreign') {
    const { labels_from } = manifest;
    const lines = [headline, ...shards.lines, `Labels: another tool's, from ${namesOf(labels_from)}`];
    return { json: { ...shards.json, labels_from, ...facts }, text: lines.join('\n'), hint: loadingLines(folder) };
  }
  const { rejected_rows, deterministic, engine_builds, summary, part } = manifest;
  const zeroWeight = Object.values(summary.zero_weight).reduce((sum, count) => sum + count, 0);
  const lines = [
    headline,
    ...shards.lines,
    ...(zeroWeight ? [`Rows with weight 0: ${formatCount(zeroWeight)}`] : []),
    ...(rejected_rows ? [`Rows set aside in rejected.jsonl: ${formatCount(rejected_rows)}`] : []),
  ];
  const hint = part
    ? [`This is part ${part.index} of ${part.count}. When all are done, join them with \`gen-policy merge\`.`]
    : loadingLines(folder);
  const engines = engine_builds.map(({ engine_id, name, rows }) => ({ engine_id, name, rows }));
  return {
    json: { ...shards.json, rejected_rows, deterministic, engines, part, ...facts },
    text: lines.join('\n'),
    hint,
  };
}
