import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type JobContext, withProgress } from '../context.js';
import { withLicense } from '../dataset/card.js';
import { InputError, RunError } from '../errors.js';
import { statIfPresent } from '../io/files.js';
import { sha256 } from '../io/hash.js';
import { fileFault, listedFiles } from '../store/check-files.js';
import { CARD_FILE, MANIFEST_FILE, type Manifest, type RetargetedManifest } from '../store/manifest.js';
import { type Commit, type LocalFile, planCommits } from './commits.js';
import { HubRepo } from './hub.js';
import type { HubSettings } from './settings.js';
import { makeTokensCard } from './tokens-card.js';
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

export type Publishable = Exclude<Manifest, RetargetedManifest>;

/** A file that the manifest does not hash, once it is known to be the folder's own. */
async function readOwnFile(folder: string, file: string): Promise<Buffer<ArrayBuffer>> {
  const fault = await fileFault(folder, { file });
  if (fault) throw new InputError(`${join(folder, file)} ${fault}, so it will not be uploaded.`);
  return readFile(join(folder, file));
}

/** The folder's own card. Tokens have one only if their owner wrote it. */
async function cardOf(
  folder: string,
  manifest: Publishable,
  license: string | undefined,
): Promise<Buffer<ArrayBuffer>> {
  if (manifest.kind === 'tokens' && !statIfPresent(join(folder, CARD_FILE)))
    return Buffer.from(makeTokensCard(manifest, license));
  const card = await readOwnFile(folder, CARD_FILE);
  return license ? Buffer.from(withLicense(card.toString(), license)) : card;
}

function inMemory(path: string, bytes: Buffer<ArrayBuffer>): LocalFile {
  return { path, bytes: bytes.length, hashes: [sha256(bytes), gitHash(bytes)], content: new Blob([bytes]) };
}

/** Just what the manifest names, and never whatever else lies in the folder. */
async function localFiles(folder: string, manifest: Publishable, card: Buffer<ArrayBuffer>): Promise<LocalFile[]> {
  const files: LocalFile[] = [];
  for (const { file, sha256 = '' } of listedFiles(manifest)) {
    const path = join(folder, file);
    const { size: bytes } = await stat(path);
    const hashes = [sha256, ...(bytes <= LARGEST_GIT_FILE ? [gitHash(await readFile(path))] : [])];
    files.push({ path: file, bytes, hashes, content: pathToFileURL(path) });
  }
  return [...files, inMemory(CARD_FILE, card), inMemory(MANIFEST_FILE, await readOwnFile(folder, MANIFEST_FILE))];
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

/** Uploads a folder that has been verified. */
export async function publishFolder(
  folder: string,
  manifest: Publishable,
  options: PublishOptions,
  settings: HubSettings,
  context: JobContext,
): Promise<Published> {
  const card = await cardOf(folder, manifest, options.license);
  const local = await localFiles(folder, manifest, card);
  const repo = new HubRepo(options.repo, options.revision, settings, context);
  try {
    if (settings.token) await repo.validateCard(card.toString());
    if (!options.dryRun) {
      const isNew = await repo.create(options.public === true);
      context.log.note(
        isNew
          ? `Created ${options.repo}, ${options.public ? 'public' : 'private'}.`
          : `${options.repo} exists; its visibility stays as it is.`,
      );
      if (!isNew)
        context.log.noEffect(['--public'], 'on a repository that exists; change that in its settings on the Hub');
    }
    const commits = planCommits(local, (settings.token ? await repo.files() : undefined) ?? new Map());
    const added = commits.flatMap(({ add }) => add);
    const bytes = added.reduce((sum, file) => sum + file.bytes, 0);
    if (!options.dryRun) await upload(repo, local, commits, bytes, context);
    const removed = commits.flatMap(({ remove }) => remove).filter((path) => path !== MANIFEST_FILE);
    return { url: repo.url, uploaded: added.map(({ path }) => path), removed, bytes, commits: commits.length };
  } catch (error) {
    throw repo.explain(error);
  } finally {
    await repo.close();
  }
}
