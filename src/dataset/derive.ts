import { join } from 'node:path';
import { type JobContext, withProgress } from '../context.js';
import { InputError } from '../errors.js';
import { cutInto } from '../io/batches.js';
import type { Column } from '../io/columns.js';
import { writeDurably } from '../io/durable.js';
import { listIfPresent, statIfPresent } from '../io/files.js';
import { clearWork, guarded, type LockedFolder, refuseForeignFolder, withLockedFolder } from '../store/folder.js';
import { type Manifest, REJECTED_FILE } from '../store/manifest.js';
import { type RowWithBuild, writeShard } from './shard.js';
import { finishDataset, type Origin, type PendingShard } from './write.js';

const MARKER = 'derived';

/** Fills a new folder from data that exists elsewhere. An attempt that was cut short simply starts over. */
export async function writeNewFolder<T>(
  output: string,
  lastFile: string,
  context: JobContext,
  write: (locked: LockedFolder, context: JobContext) => Promise<T>,
): Promise<T> {
  const refuseFinished = (): void => {
    if (statIfPresent(join(output, lastFile)))
      throw new InputError(`${output} already holds a dataset. Choose a new or empty --output.`);
  };
  refuseFinished();
  await refuseForeignFolder(output, MARKER);
  return withLockedFolder(output, context, async (locked, context) => {
    refuseFinished();
    await clearWork(locked, [MARKER]);
    await writeDurably(join(locked.work, MARKER), '', guarded(locked));
    try {
      const result = await write(locked, context);
      await clearWork(locked);
      return result;
    } catch (error) {
      // The marker stays only if there are files outside `.work/` for it to vouch for.
      const hasFiles = (await listIfPresent(output)).some((name) => !name.startsWith('.'));
      await clearWork(locked, hasFiles ? [MARKER] : []);
      throw error;
    }
  });
}

export interface Derivation {
  title: string;
  origin: Origin;
  extraColumns: Column[];
  rows: number;
  /** The rows of each split, in plan order. */
  splits: AsyncIterable<RowWithBuild[]>[];
  /** The text of `rejected.jsonl`, if `origin` counts any. */
  rejections: AsyncIterable<string>;
}

/** Writes a dataset from the rows of others, through the same encoder and the same last steps as a run. */
export function deriveDataset(output: string, derivation: Derivation, outer: JobContext): Promise<Manifest> {
  const { title, extraColumns } = derivation;
  const origin = { ...derivation.origin };
  return writeNewFolder(output, 'manifest.json', outer, async (locked, { log, signal }) => {
    const pending: PendingShard[] = [];
    await withProgress(log, { title, unit: 'rows', total: derivation.rows }, async (progress) => {
      let done = 0;
      async function* watched(batches: AsyncIterable<RowWithBuild[]>): AsyncGenerator<RowWithBuild[]> {
        for await (const batch of batches) {
          signal.throwIfAborted();
          yield batch;
          done += batch.length;
          progress.update(done);
        }
      }
      for (const split of derivation.splits) {
        for await (const rows of cutInto(watched(split), origin.shard_rows)) {
          const path = join(locked.work, `${pending.length}.shard`);
          pending.push({
            ...(await writeShard(path, { recipe: origin.recipe, extraColumns }, rows, guarded(locked))),
            path,
          });
        }
      }
    });
    if (origin.rejected_rows) {
      origin.rejected_sha256 = (
        await writeDurably(join(output, REJECTED_FILE), derivation.rejections, guarded(locked))
      ).sha256;
    }
    return finishDataset(output, { origin, extraColumns, pending }, guarded(locked));
  });
}
