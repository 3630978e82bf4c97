// The datasets that `select` reads, once they are known to fit together.

import { type JobContext, type Log, withProgress } from '../../context.js';
import { miscounted } from '../../dataset/plan-rows.js';
import { extraColumnsOf, openShard, type ShardFile } from '../../dataset/read.js';
import { InputError, must } from '../../errors.js';
import { recordDataset } from '../../games/sources.js';
import { rowsIn } from '../../io/ranges.js';
import type { Column } from '../../io/table/columns.js';
import { OwnColumns } from '../../plan/own-columns.js';
import { describeEngine } from '../../recipe/build.js';
import { AFTER_THE_SEARCH, recipeDifferences } from '../../recipe/recipe.js';
import { type DatasetManifest, rangeOf, type Shard } from '../../store/manifest.js';
import { readDatasetManifest } from '../../store/open.js';
import type { Ancestor } from '../../store/provenance.js';
import { formatCount } from '../../text.js';
import type { ParentSettings } from './convert.js';

/** A few bytes are held for each. */
const MAX_ROWS = 1_000_000_000;

interface Opened {
  folder: string;
  manifest: DatasetManifest;
}

interface OpenedParent extends Opened {
  record: Ancestor;
  shards: (Shard & { stored: ShardFile })[];
  settings: ParentSettings;
}

export interface Parents {
  all: OpenedParent[];
  /** Those of all parents. */
  extraColumns: Column[];
  /** Of all parents, rejected rows included. */
  planRows: number;
}

const engineIds = ({ manifest }: Opened): string =>
  [...new Set(manifest.engine_builds.map(({ engine_id }) => engine_id))].sort().join();

const enginesOf = ({ manifest }: Opened): string =>
  [...new Set(manifest.engine_builds.map(describeEngine))].join(' and ');

function refuseOtherLabels(opened: Opened[], log: Log): void {
  const first = must(opened[0]);
  const labelled = opened.find(engineIds) ?? first;
  const problems = opened.flatMap((other) => {
    const differences = recipeDifferences(first.manifest.recipe, other.manifest.recipe, AFTER_THE_SEARCH);
    const hasOtherEngine = engineIds(other) && engineIds(other) !== engineIds(labelled);
    return [
      ...differences.map((difference) => `  from ${first.folder} to ${other.folder}: ${difference}`),
      ...(hasOtherEngine
        ? [`  ${labelled.folder} has ${enginesOf(labelled)}, and ${other.folder} has ${enginesOf(other)}`]
        : []),
    ];
  });
  if (problems.length) {
    throw new InputError(
      `these datasets cannot be combined, because their searches or engines differ:\n${problems.join('\n')}\n` +
        'Label one again with the settings of the other: a dataset serves as --input-plan.',
    );
  }
  for (const { folder, manifest } of opened) {
    const changes = recipeDifferences(manifest.recipe, first.manifest.recipe).join('; ');
    if (changes)
      log.warn(`the rows of ${folder} get the policy of ${first.folder}, from their stored scores: ${changes}.`);
  }
}

/** Checks the hash of every shard. */
export async function openParents(folders: readonly string[], context: JobContext): Promise<Parents> {
  const opened: Opened[] = [];
  for (const folder of folders) opened.push({ folder, manifest: await readDatasetManifest(folder) });
  refuseOtherLabels(opened, context.log);
  if (rowsIn(opened.map(({ manifest }) => rangeOf(manifest))) > MAX_ROWS)
    throw new InputError(`\`select\` reads at most ${formatCount(MAX_ROWS)} rows. Give fewer datasets at a time.`);
  const policy = must(opened[0]).manifest.recipe;
  const own = new OwnColumns([]);
  const parents: Parents = { all: [], extraColumns: own.columns, planRows: 0 };
  await withProgress(context, { title: 'Checking files', unit: 'bytes', total: undefined }, async (progress) => {
    for (const { folder, manifest } of opened) {
      const shards: OpenedParent['shards'] = [];
      for (const shard of manifest.shards) {
        context.signal.throwIfAborted();
        shards.push({ ...shard, stored: await openShard(folder, shard) });
        progress.advance(shard.bytes);
      }
      const extraColumns = shards[0] ? extraColumnsOf(shards[0].stored) : [];
      if (shards.some(({ stored }) => JSON.stringify(extraColumnsOf(stored)) !== JSON.stringify(extraColumns)))
        throw new InputError(`the shards of ${folder} differ in their columns. Label its plan again.`);
      if (shards.reduce((sum, { stored }) => sum + stored.rows, 0) !== manifest.rows) throw miscounted(folder);
      const arrange = own.add({ path: folder, extraColumns }, () => true, context.log);
      const { first, end } = rangeOf(manifest);
      const settings = {
        folder,
        manifest: { engine_builds: manifest.engine_builds },
        idOffset: parents.planRows - first,
        storedNames: arrange(extraColumns.map(({ name }) => name)) as (string | null)[],
        change: recipeDifferences(manifest.recipe, policy).length ? { before: manifest.recipe, policy } : undefined,
      };
      parents.all.push({ folder, manifest, shards, settings, record: await recordDataset(folder, manifest) });
      parents.planRows += end - first;
    }
  });
  return parents;
}
