import { CARD_FILE, MANIFEST_FILE, REJECTED_FILE, SHARD_FILE, TOKEN_FILE } from '../store/manifest.js';

/** The Hub asks for 50 to 100 files a commit. */
const FILES_PER_COMMIT = 50;
const MOST_OPERATIONS = 100;

export interface LocalFile {
  path: string;
  bytes: number;
  /** The Hub names a large file by its SHA-256, and a small one as git does. */
  hashes: string[];
  content: Blob | URL;
}

export interface Commit {
  add: LocalFile[];
  remove: string[];
}

/** The commits that make the repository hold the dataset; `remote` gives each of its files' hash. */
export function planCommits(local: readonly LocalFile[], remote: ReadonlyMap<string, string>): Commit[] {
  const isClosing = ({ path }: LocalFile): boolean => path === CARD_FILE || path === MANIFEST_FILE;
  const missing = local.filter(({ path, hashes }) => !hashes.includes(remote.get(path) ?? ''));
  const ours = new Set(local.map(({ path }) => path));
  // Token files beside a dataset or an export are their owner's, and do not load as its data.
  const isTokens = local.some(({ path }) => TOKEN_FILE.test(path));
  const stale = [...remote.keys()].filter(
    (path) =>
      !ours.has(path) && (SHARD_FILE.test(path) || path === REJECTED_FILE || (isTokens && TOKEN_FILE.test(path))),
  );
  if (!missing.length && !stale.length) return [];
  const data = missing.filter((file) => !isClosing(file));
  const commits: Commit[] = [];
  while (data.length) commits.push({ add: data.splice(0, FILES_PER_COMMIT), remove: [] });
  const closing = local.filter(isClosing);
  const removedLast = stale.splice(0, MOST_OPERATIONS - closing.length);
  while (stale.length) commits.push({ add: [], remove: stale.splice(0, FILES_PER_COMMIT) });
  // Remove the old manifest first, so that a mixture of old and new shards never looks complete.
  if (remote.has(MANIFEST_FILE)) commits[0]?.remove.push(MANIFEST_FILE);
  return [...commits, { add: commits.length ? closing : missing, remove: removedLast }];
}
