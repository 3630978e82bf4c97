import { commitIter, createBranch, createRepo, HubApiError, listFiles } from '@huggingface/hub';
import type { JobContext } from '../context.js';
import { ExpectedError, isSystemError, messageOf, RunError } from '../errors.js';
import { printable } from '../text.js';
import type { Commit } from './commits.js';
import type { HubSettings } from './settings.js';
import { hubFetch, TOKEN_STAND_IN } from './transport.js';

const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof HubApiError && statuses.includes(error.statusCode);

/** One branch of one dataset repository. */
export class HubRepo {
  private readonly common: {
    repo: { type: 'dataset'; name: string };
    hubUrl: string;
    accessToken: string;
    fetch: typeof fetch;
  };

  constructor(
    private readonly name: string,
    private readonly revision: string,
    private readonly settings: HubSettings,
    private readonly context: JobContext,
  ) {
    const fetch = hubFetch(settings, context);
    this.common = { repo: { type: 'dataset', name }, hubUrl: settings.endpoint, accessToken: TOKEN_STAND_IN, fetch };
  }

  get url(): string {
    const branch = this.revision === 'main' ? '' : `/tree/${encodeURIComponent(this.revision)}`;
    return `${this.settings.endpoint}/datasets/${this.name}${branch}`;
  }

  /** Makes the repository and the branch where they are missing. False if the repository was there. */
  async create(isPublic: boolean): Promise<boolean> {
    let isNew = true;
    try {
      await createRepo({ ...this.common, private: !isPublic });
    } catch (error) {
      // A token can be allowed to write to a repository and yet not to create one.
      if (!hasStatus(error, 409) && !(hasStatus(error, 403) && (await this.files('main')))) throw error;
      isNew = false;
    }
    if (this.revision === 'main' || (await this.files())) return isNew;
    await createBranch({ ...this.common, branch: this.revision }).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    });
    return isNew;
  }

  /** Each file's hash by its path; undefined if there is no such repository or branch. */
  async files(revision = this.revision): Promise<Map<string, string> | undefined> {
    const files = new Map<string, string>();
    try {
      for await (const { type, path, lfs, oid } of listFiles({ ...this.common, revision, recursive: true })) {
        if (type === 'file') files.set(path, lfs?.oid ?? oid ?? '');
      }
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
    return files;
  }

  async commit(
    { add, remove }: Commit,
    title: string,
    onProgress: (path: string, share: number) => void,
  ): Promise<void> {
    const operations = [
      ...add.map(({ path, content }) => ({ operation: 'addOrUpdate' as const, path, content })),
      ...remove.map((path) => ({ operation: 'delete' as const, path })),
    ];
    for await (const event of commitIter({ ...this.common, title, operations, branch: this.revision })) {
      if (event.event === 'fileProgress' && event.state === 'uploading') onProgress(event.path, event.progress);
    }
  }

  /** A plain message for whatever the Hub or its client threw, without the token even if a server echoed it. */
  explain(error: unknown): unknown {
    if (this.context.signal.aborted) return this.context.signal.reason;
    if (error instanceof ExpectedError || isSystemError(error)) return error;
    const body =
      error instanceof HubApiError && typeof error.data?.message === 'string' ? ` ${error.data.message}` : '';
    const text = messageOf(error).replace(/\. URL: .*/s, '') + body;
    const said = printable(text.replaceAll(this.settings.token ?? TOKEN_STAND_IN, '***')).slice(0, 300);
    const tokens = `${this.settings.endpoint}/settings/tokens`;
    if (hasStatus(error, 402, 507) || /quota|storage (limit|space)/i.test(text)) {
      return new RunError(
        `the Hub's storage quota is full (${said}). Free space or raise the quota, then run the command again.`,
      );
    }
    if (hasStatus(error, 401))
      return new RunError(`the Hub does not accept the token (401). Make a new one at ${tokens}, and set HF_TOKEN.`);
    if (hasStatus(error, 403)) {
      return new RunError(
        `the token has no permission to write to ${this.name} (403: ${said}). Check the owner's name, and give the token write access at ${tokens}.`,
      );
    }
    return new RunError(`the upload failed: ${said}. Run the command again; it sends only what is missing.`);
  }
}
