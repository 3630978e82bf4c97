import type { Manifest } from '../dataset/manifest.js';
import { formatBytes, formatCount, plural } from '../text.js';
import type { Output } from './session.js';

/** The closing summary of a command that leaves a dataset. It ends with the line of Python that loads it. */
export function datasetOutput(folder: string, manifest: Manifest, headline: string, facts: object = {}): Output {
  const { rows, rejected_rows, splits, shards, deterministic, engine_builds, summary, part } = manifest;
  const bytes = shards.reduce((sum, shard) => sum + shard.bytes, 0);
  const zeroWeight = Object.values(summary.zero_weight).reduce((sum, count) => sum + count, 0);
  const width = Math.max(0, ...Object.keys(splits).map((name) => name.length));
  const lines = [
    headline,
    `${folder}: ${plural(rows, 'row')} in ${plural(shards.length, 'shard')}, ${formatBytes(bytes)}`,
    ...Object.entries(splits).map(
      ([name, split]) => `  ${name.padEnd(width)}  ${plural(split.rows, 'row')} from ${plural(split.games, 'game')}`,
    ),
    ...(zeroWeight ? [`Rows with weight 0: ${formatCount(zeroWeight)}`] : []),
    ...(rejected_rows ? [`Rows set aside in rejected.jsonl: ${formatCount(rejected_rows)}`] : []),
    ...(part
      ? [`This is part ${part.index} of ${part.count}. When all are done, join them with \`gen-policy merge\`.`]
      : [
          'Load it in Python:',
          `  from datasets import load_dataset; dataset = load_dataset(${JSON.stringify(folder)})`,
        ]),
  ];
  const engines = engine_builds.map(({ engine_id, name, rows }) => ({ engine_id, name, rows }));
  return {
    json: {
      output: folder,
      rows,
      rejected_rows,
      splits,
      shards: shards.length,
      bytes,
      deterministic,
      engines,
      part,
      ...facts,
    },
    text: lines.join('\n'),
  };
}
