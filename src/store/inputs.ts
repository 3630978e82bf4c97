// Lists the files of an input folder, without those that our own commands have written into it.

import { basename, dirname, join, resolve } from 'node:path';
import { listFiles, statIfPresent } from '../io/files.js';
import { formatCount, plural, printable } from '../text.js';
import { isDataset, WORK_FOLDER } from './manifest.js';
import { openFolder } from './open.js';

/** The names of files that may hold games or positions. */
export const SOURCE_FILE = /\.(pgn|parquet|pq|epd|fen|plain|csv|tsv|jsonl|ndjson|zip)(\.\w+)?$/i;
const MOST_NAMED = 20;

export interface Skipped {
  file: string;
  reason: string;
}

/** Names the files that are not read, under each reason. */
export function describeSkipped(source: string, skipped: readonly Skipped[]): string {
  const lines = [...new Set(skipped.map(({ reason }) => reason))].map((reason) => {
    const files = skipped.filter((other) => other.reason === reason).map(({ file }) => printable(file));
    const more = files.length > MOST_NAMED ? ` and ${formatCount(files.length - MOST_NAMED)} more` : '';
    return `\n  ${files.slice(0, MOST_NAMED).join(', ')}${more}: ${reason}.`;
  });
  return `skipped ${plural(skipped.length, 'file')} in ${source}:${lines.join('')}`;
}

interface Inputs {
  /** Relative to the folder, in order. */
  names: string[];
  /** The files that are not wanted, apart from those of our outputs. */
  others: string[];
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
  const all = await listFiles(root);
  const names = all.filter(isWanted);
  // An output's files lie in it or in its `data/`.
  const ownerOf = (name: string): string => dirname(name).replace(/(^|\/)data$/, '') || '.';
  const ranks = new Map<string, number>();
  let lowest = Infinity;
  for (const owner of new Set(names.map(ownerOf))) {
    const rank = owner === '.' ? RANKS.plain : await rankOf(join(root, owner), root);
    ranks.set(owner, rank);
    lowest = Math.min(lowest, rank);
  }
  const isOutput = (await rankOf(root, root)) !== RANKS.plain;
  const isOurs = (name: string): boolean =>
    ownerOf(name) === '.' ? isOutput : (ranks.get(ownerOf(name)) ?? 0) > RANKS.plain;
  return {
    others: all.filter((name) => !isWanted(name) && !isOurs(name)),
    names: names.filter((name) => ranks.get(ownerOf(name)) === lowest),
    warnings: [...ranks]
      .filter(([, rank]) => rank > lowest)
      .map(([owner]) => `${join(root, owner)} is an output of gen-policy, and is not read as part of ${root}.`),
  };
}

/** The paths of a folder's Parquet files. If it has any under `data/`, as a dataset does, only those count. */
export async function listShards(folder: string): Promise<{ paths: string[]; warnings: string[] }> {
  const isShard = (name: string): boolean => /\.(parquet|pq)$/i.test(name) && !/(^|\/)_/.test(name);
  const { names, others, warnings } = await listInputs(folder, isShard);
  const hasData = names.some((name) => name.startsWith('data/'));
  const isRead = (name: string): boolean => name.startsWith('data/') || !hasData;
  const skip = (some: string[], reason: string) => some.map((name) => ({ file: join(folder, name), reason }));
  const notShards = others.filter((name) => SOURCE_FILE.test(name));
  const outsideData = names.filter((name) => !isRead(name));
  const skipped = [
    ...skip(notShards, 'only Parquet files are read, and none under a name that begins with _'),
    ...skip(outsideData, 'the files in data/ stand for the whole'),
  ];
  if (skipped.length) warnings.push(describeSkipped(folder, skipped));
  return { paths: names.filter(isRead).map((name) => join(folder, name)), warnings };
}
