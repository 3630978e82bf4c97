// Writes a new dataset from the rows of others, for `merge` and `retarget`.

import type { JobContext } from '../context.js';
import { InputError } from '../errors.js';
import type { DatasetManifest } from '../store/manifest.js';
import { type LockedFolder, pendingPath, writeNewFolder } from '../store/write.js';
import type { PolicyChange } from './move-columns.js';
import { extraColumnsOf, openShard } from './read.js';
import type { RewriteScan } from './rewrite-thread.js';
import { type ShardOutput, scanIntoShards, shardSlices } from './scan.js';
import { completeDataset, type DatasetContents } from './write.js';

interface Rewriting extends DatasetContents {
  title: string;
  /** In plan order. */
  sources: { folder: string; manifest: DatasetManifest }[];
  /** Without one, the rows are copied as they are. */
  change?: PolicyChange;
  workers: number | undefined;
}

/** Cuts each split's rows into shards. A source's shard has its hash checked before any of its rows is read. */
async function* outputsOf(
  { sources, origin, extraColumns }: Rewriting,
  locked: LockedFolder,
): AsyncGenerator<ShardOutput<RewriteScan>> {
  let count = 0;
  for (const split of new Set(sources.flatMap(({ manifest }) => manifest.shards.map((shard) => shard.split)))) {
    let slices: ShardOutput<RewriteScan>['slices'] = [];
    let room = origin.shard_rows;
    for (const [source, { folder, manifest }] of sources.entries()) {
      for (const shard of manifest.shards.filter((one) => one.split === split)) {
        const file = await openShard(folder, shard);
        if (JSON.stringify(extraColumnsOf(file)) !== JSON.stringify(extraColumns))
          throw new InputError(`${file.path} has other columns than the first shard. Label its plan again.`);
        for (let first = 0; first < file.rows; ) {
          const rows = Math.min(room, file.rows - first);
          slices.push(...shardSlices(file, source, first, first + rows));
          first += rows;
          room -= rows;
          if (room) continue;
          yield { target: pendingPath(locked, count++), slices };
          [slices, room] = [[], origin.shard_rows];
        }
      }
    }
    if (slices.length) yield { target: pendingPath(locked, count++), slices };
  }
}

export function rewriteDataset(output: string, rewriting: Rewriting, outer: JobContext): Promise<DatasetManifest> {
  const { title, sources, origin, extraColumns, change, workers } = rewriting;
  const rows = sources.reduce((sum, { manifest }) => sum + manifest.rows, 0);
  return writeNewFolder(output, outer, async (locked, context) => {
    const settings = { sources, layout: { recipe: origin.recipe, extraColumns }, locked, change };
    const options = { module: 'dataset/rewrite-thread.js', settings, title, rows, workers };
    const pending = await scanIntoShards<RewriteScan>(options, outputsOf(rewriting, locked), context);
    return completeDataset(locked, rewriting, pending);
  });
}
