// `publish`: makes a repository on the Hub hold a folder.

import { type JobContext, withProgress } from '../context.js';
import { RunError } from '../errors.js';
import { MANIFEST_FILE } from '../store/manifest.js';
import { type Commit, cardToUpload, type LocalFile, localFiles, type Publishable, planCommits } from './files.js';
import { HubRepo } from './hub.js';
import type { HubSettings } from './settings.js';
import { MAX_ATTEMPTS, UncertainCommit } from './transport.js';

export interface PublishOptions {
  repo: string;
  revision: string;
  public?: boolean;
  license?: string;
  dryRun?: boolean;
}

interface Published {
  url: string;
  uploaded: string[];
  removed: string[];
  bytes: number;
  commits: number;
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
        await repo.transport.backOff(failures, error.message);
        commits = planCommits(local, await repo.files());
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
  const { log } = context;
  const card = await cardToUpload(folder, manifest, options.license);
  const local = await localFiles(folder, manifest, card);
  const repo = new HubRepo(options.repo, options.revision, settings, context);
  try {
    if (settings.token) await repo.validateCard(card.toString());
    if (!options.dryRun) {
      const isNew = await repo.create(options.public === true);
      if (isNew) log.note(`Created ${options.repo}, ${options.public ? 'public' : 'private'}.`);
      else {
        log.note(`${options.repo} exists; its visibility stays as it is.`);
        log.noEffect(['--public'], 'on a repository that exists; change that in its settings on the Hub');
      }
    }
    const commits = planCommits(local, settings.token ? await repo.files() : undefined);
    const added = commits.flatMap(({ add }) => add);
    const bytes = added.reduce((sum, file) => sum + file.bytes, 0);
    if (!options.dryRun) await upload(repo, local, commits, bytes, context);
    const removed = commits.flatMap(({ remove }) => remove).filter((path) => path !== MANIFEST_FILE);
    return { url: repo.url, uploaded: added.map(({ path }) => path), removed, bytes, commits: commits.length };
  } catch (error) {
    throw repo.explain(error);
  } finally {
    await repo.transport.close();
  }
}
