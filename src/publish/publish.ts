import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type JobContext, withProgress } from '../context.js';
import { withLicense } from '../dataset/card.js';
import { InputError, RunError } from '../errors.js';
import { sha256 } from '../io/hash.js';
import { fileFault } from '../store/check-files.js';
import { CARD_FILE, type DatasetManifest, MANIFEST_FILE, REJECTED_FILE } from '../store/manifest.js';
import { type Commit, type LocalFile, planCommits } from './commits.js';
import { HubRepo } from './hub.js';
import type { HubSettings } from './settings.js';
import { backOff, MAX_ATTEMPTS, UncertainCommit } from './transport.js';

/** The Hub may keep a file up to this size in git, where it is known by git's hash and not by its SHA-256. */
const LARGEST_GIT_FILE = 10 << 20;

export interface PublishOptions {
  repo: string;
  revision: string;
  public?: boolean | undefined;
  license?: string | undefined;
  dryRun?: boolean | undefined;
}

export interface Published {
  url: string;
  uploaded: string[];
  removed: string[];
  bytes: number;
  commits: number;
}

const gitHash = (bytes: Uint8Array): string =>
  createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');

/** Just what the manifest names, and never whatever else lies in the folder. */
async function localFiles(
  folder: string,
  manifest: DatasetManifest,
  license: string | undefined,
): Promise<LocalFile[]> {
  const files: LocalFile[] = [];
  for (const { file, bytes, sha256 } of manifest.shards) {
    const path = join(folder, file);
    const hashes = [sha256, ...(bytes <= LARGEST_GIT_FILE ? [gitHash(await readFile(path))] : [])];
    files.push({ path: file, bytes, hashes, content: pathToFileURL(path) });
  }
  for (const path of [...(manifest.rejected_rows ? [REJECTED_FILE] : []), CARD_FILE, MANIFEST_FILE]) {
    const fault = await fileFault(folder, { file: path });
    if (fault) throw new InputError(`${join(folder, path)} ${fault}, so it will not be uploaded.`);
    const stored = await readFile(join(folder, path));
    const bytes = path === CARD_FILE && license ? Buffer.from(withLicense(stored.toString(), license)) : stored;
    files.push({ path, bytes: bytes.length, hashes: [sha256(bytes), gitHash(bytes)], content: new Blob([bytes]) });
  }
  return files;
}

/** After a commit without a clear answer it looks at the repository again, and goes on from what is there. */
async function upload(
  repo: HubRepo,
  local: LocalFile[],
  planned: Commit[],
  total: number,
  context: JobContext,
): Promise<void> {
  const sizes = new Map(local.map(({ path, bytes }) => [path, bytes]));
  const sent = new Map<string, number>();
  await withProgress(context, { title: 'Uploading', unit: 'bytes', total }, async (progress) => {
    const onProgress = (path: string, share: number): void => {
      progress.advance((share - (sent.get(path) ?? 0)) * (sizes.get(path) ?? 0));
      sent.set(path, share);
    };
    let commits = [...planned];
    for (let failures = 0, commit = commits.shift(); commit; commit = commits.shift()) {
      try {
        await repo.commit(commit, commits.length ? 'Upload shards' : 'Add the manifest and the card', onProgress);
        failures = 0;
      } catch (error) {
        if (!(error instanceof UncertainCommit)) throw error;
        if (++failures === MAX_ATTEMPTS)
          throw new RunError(`a commit keeps failing: ${error.message}. Run the command again later.`);
        await backOff(failures, error.message, context);
        commits = planCommits(local, (await repo.files()) ?? new Map());
      }
    }
  });
}

/** Uploads a dataset that has been verified. */
export async function publishDataset(
  folder: string,
  manifest: DatasetManifest,
  options: PublishOptions,
  settings: HubSettings,
  context: JobContext,
): Promise<Published> {
  const local = await localFiles(folder, manifest, options.license);
  const repo = new HubRepo(options.repo, options.revision, settings, context);
  try {
    if (!options.dryRun) {
      const isNew = await repo.create(options.public === true);
      context.log.note(
        isNew
          ? `Created ${options.repo}, ${options.public ? 'public' : 'private'}.`
          : `${options.repo} exists; its visibility stays as it is.`,
      );
    }
    const commits = planCommits(local, (settings.token ? await repo.files() : undefined) ?? new Map());
    const added = commits.flatMap(({ add }) => add);
    const bytes = added.reduce((sum, file) => sum + file.bytes, 0);
    if (!options.dryRun) await upload(repo, local, commits, bytes, context);
    const removed = commits.flatMap(({ remove }) => remove).filter((path) => path !== MANIFEST_FILE);
    return { url: repo.url, uploaded: added.map(({ path }) => path), removed, bytes, commits: commits.length };
  } catch (error) {
    throw repo.explain(error);
  }
}
