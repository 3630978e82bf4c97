// The calls to the Hub's client, and what its failures mean to the user.

import { commitIter, createBranch, createRepo, HubApiError, listFiles } from '@huggingface/hub';
import * as z from 'zod';
import type { JobContext } from '../context.js';
import { ExpectedError, InputError, isSystemError, messageOf, RunError } from '../errors.js';
import { CARD_FILE } from '../store/manifest.js';
import { parseJson, printable } from '../text.js';
import type { Commit } from './files.js';
import type { HubSettings } from './settings.js';
import { TOKEN_STAND_IN, Transport } from './transport.js';

const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof HubApiError && statuses.includes(error.statusCode);

const refusalSchema = z.object({ errors: z.array(z.object({ message: z.string() })).min(1) });

/** One branch of one dataset repository. */
export class HubRepo {
  readonly transport: Transport;
  /** What every call of the client is given. */
  private readonly common;

  constructor(
    private readonly name: string,
    private readonly revision: string,
    private readonly settings: HubSettings,
    private readonly context: JobContext,
  ) {
    this.transport = new Transport(settings, context);
    const { fetch } = this.transport;
    this.common = {
      repo: { type: 'dataset' as const, name },
      hubUrl: settings.endpoint,
      accessToken: TOKEN_STAND_IN,
      fetch,
    };
  }

  get url(): string {
    const branch = this.revision === 'main' ? '' : `/tree/${encodeURIComponent(this.revision)}`;
    return `${this.settings.endpoint}/datasets/${this.name}${branch}`;
  }

  /** The Hub would refuse a bad card only in the last commit, after every shard is up. A mirror may lack this check. */
  async validateCard(content: string): Promise<void> {
    const response = await this.transport.fetch(`${this.settings.endpoint}/api/validate-yaml`, {
      method: 'POST',
      headers: { Authorization: `Bearer ${TOKEN_STAND_IN}`, 'Content-Type': 'application/json' },
      body: JSON.stringify({ content, repoType: 'dataset' }),
    });
    if (response.status !== 400) return;
    const text = await response.text();
    const refusal = refusalSchema.safeParse(parseJson(text)).data;
    const said = refusal?.errors.map(({ message }) => message).join('; ') ?? text;
    throw new InputError(
      `nothing was published, because the Hub refuses the card: ${this.shown(said)}\n` +
        `Give --license as the Hub spells it, such as cc0-1.0, or correct the top of ${CARD_FILE}.`,
    );
  }

  /** Makes the repository and the branch where they are missing. False if the repository was there. */
  async create(isPublic: boolean): Promise<boolean> {
    let isNew = true;
    try {
      await createRepo({ ...this.common, private: !isPublic });
    } catch (error) {
      // A token or an account can be allowed to write to a repository and yet not to create one.
      if (!hasStatus(error, 409) && !(hasStatus(error, 401, 402, 403) && (await this.files('main')))) throw error;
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

  /** A plain message for whatever the Hub or its client threw. */
  explain(error: unknown): unknown {
    if (this.context.signal.aborted) return this.context.signal.reason;
    if (error instanceof ExpectedError || isSystemError(error)) return error;
    const body =
      error instanceof HubApiError && typeof error.data?.message === 'string' ? ` ${error.data.message}` : '';
    const text = messageOf(error).replace(/\. URL: .*/s, '') + body;
    const said = this.shown(text);
    const tokens = `${this.settings.endpoint}/settings/tokens`;
    if (hasStatus(error, 402, 507) || /quota|storage (limit|space)/i.test(text)) {
      return new RunError(
        `the Hub's storage quota is full (${said}). Free space or raise the quota, then run the command again.`,
      );
    }
    if (hasStatus(error, 401) && this.settings.isStoredLogin) {
      return new RunError(
        `the stored login (an OAuth token) has expired (401). Run \`hf auth login\` again, or set HF_TOKEN to a lasting token from ${tokens}.`,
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

  /** A server's words, without the token even if it echoed that. */
  private shown(text: string): string {
    return printable(text.replaceAll(this.settings.token ?? TOKEN_STAND_IN, '***')).slice(0, 300);
  }
}
