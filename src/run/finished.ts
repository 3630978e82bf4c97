import { join } from 'node:path';
import type { JobContext } from '../context.js';
import { InputError, RunError } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { sha256OfFile } from '../io/hash.js';
import { startEngines } from '../labeller/start.js';
import { clearWork, withLockedFolder } from '../store/folder.js';
import { BadManifest, findManifest, type Manifest, WORK_FOLDER } from '../store/manifest.js';
import { shellWord } from '../text.js';
import { locateEngine } from '../uci/locate.js';
import { identityDifferences, type RunIdentity, refuseDifferences, refuseEngineChange } from './identity.js';
import type { RunOptions } from './options.js';

async function refuseOtherEngine(order: RunOptions, manifest: Manifest, context: JobContext): Promise<void> {
  if (order.stockfish === undefined || order.allowEngineChange) return;
  const binary = await sha256OfFile(locateEngine(order.stockfish, order.recipe.threads).binary);
  if (manifest.engine_builds.some((build) => build.binary_sha256 === binary)) return;
  const pool = await startEngines({ ...order, positions: 1 }, context);
  await pool.close();
  refuseEngineChange(order.output, manifest.engine_builds, pool.build, 'choose another --output');
}

/** The manifest, if the output already is the dataset that was asked for. Any other dataset is refused. */
export async function findFinished(
  order: RunOptions,
  identity: RunIdentity,
  context: JobContext,
): Promise<Manifest | undefined> {
  const { output, shardRows } = order;
  const manifest = await findManifest(output).catch((error: unknown) => {
    if (!(error instanceof BadManifest)) throw error;
    throw new InputError(`${error.message}\n${output} will not be overwritten. Choose a new or empty --output.`);
  });
  if (!manifest) return undefined;
  const isResharded = shardRows !== undefined && shardRows !== manifest.shard_rows;
  refuseDifferences(output, [
    ...identityDifferences(manifest, identity),
    ...(isResharded ? [`--shard-rows was ${manifest.shard_rows}, now ${shardRows}`] : []),
  ]);
  await refuseOtherEngine(order, manifest, context);
  const lost = manifest.shards.find(({ file, bytes }) => statIfPresent(join(output, file))?.size !== bytes);
  if (lost) {
    const repair = `gen-policy repair ${shellWord(output)} --input-plan ${shellWord(order.inputPlan)}`;
    throw new RunError(`${output} was finished, but ${lost.file} is now missing or damaged. Remake it with: ${repair}`);
  }
  if (order.license && order.license !== manifest.license) {
    context.log.warn('the finished card keeps its licence; `gen-policy publish --license` sets another.');
  }
  return manifest;
}

/** Completes a clean-up that was cut short. */
export async function clearLeftovers(folder: string, context: JobContext): Promise<void> {
  if (statIfPresent(join(folder, WORK_FOLDER))) await withLockedFolder(folder, context, (locked) => clearWork(locked));
}
