// Lists the files of an input folder, without those that our own commands have written into it.

import { basename, dirname, join, resolve } from 'node:path';
import { listFiles, statIfPresent } from '../io/files.js';
import { isDataset, WORK_FOLDER } from './manifest.js';
import { openFolder } from './open.js';

export interface Inputs {
  /** Relative to the folder, in order. */
  names: string[];
  /** One for each output folder that is left out. */
  warnings: string[];
}

/** Of the files in a folder, only those of the lowest rank that occurs are input. */
const RANKS = { plain: 0, output: 1, derivedOrUnfinished: 2 };

async function rankOf(folder: string, root: string): Promise<number> {
  const { state, manifest } = await openFolder(folder);
  if (state === 'no-manifest' && statIfPresent(join(folder, WORK_FOLDER))) return RANKS.derivedOrUnfinished;
  if (!manifest) return RANKS.plain;
  const isDerived = isDataset(manifest) && manifest.input_plan.file === basename(resolve(root));
  return isDerived ? RANKS.derivedOrUnfinished : RANKS.output;
}

/** An output folder inside `root` would repeat its rows. A folder of nothing but outputs, such as parts, is read whole. */
export async function listInputs(root: string, isWanted: (name: string) => boolean): Promise<Inputs> {
  const names = (await listFiles(root)).filter(isWanted);
  // An output's files lie in it or in its `data/`.
  const ownerOf = (name: string): string => dirname(name).replace(/(^|\/)data$/, '') || '.';
  const ranks = new Map<string, number>();
  let lowest = Infinity;
  for (const owner of new Set(names.map(ownerOf))) {
    const rank = owner === '.' ? RANKS.plain : await rankOf(join(root, owner), root);
    ranks.set(owner, rank);
    lowest = Math.min(lowest, rank);
  }
  return {
    names: names.filter((name) => ranks.get(ownerOf(name)) === lowest),
    warnings: [...ranks]
      .filter(([, rank]) => rank > lowest)
      .map(([owner]) => `${join(root, owner)} is an output of gen-policy, and is not read as part of ${root}.`),
  };
}

/** The paths of a folder's Parquet files. Those under `data/` stand for the whole, as in a dataset. */
export async function listShards(folder: string): Promise<{ paths: string[]; warnings: string[] }> {
  const { names, warnings } = await listInputs(
    folder,
    (name) => /\.(parquet|pq)$/i.test(name) && !/(^|\/)_/.test(name),
  );
  const data = names.filter((name) => name.startsWith('data/'));
  return { paths: (data.length ? data : names).map((name) => join(folder, name)), warnings };
}
