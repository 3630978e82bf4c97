// How requests reach the Hub: through which proxy, with which token, and how long and how often each is tried.

import { setTimeout as sleep } from 'node:timers/promises';
import { EnvHttpProxyAgent, type RequestInit as SentInit, fetch as send } from 'undici';
import type { JobContext } from '../context.js';
import { messageOf, RunError } from '../errors.js';
import { formatDuration } from '../text.js';
import type { HubSettings } from './settings.js';

/** The client is given this instead of the token, so that only this file can put the token into a request. */
export const TOKEN_STAND_IN = 'hf_stand_in';
export const MAX_ATTEMPTS = 7;
const RETRIED = [408, 429, 500, 502, 503, 504];
const LONGEST_WAIT_SECONDS = 3600;
/** The last bytes of an upload wait in the system's buffers, where we cannot see them move. They get this long. */
const BUFFERED = { bytes: 8e6, bytesPerSecond: 20_000 };
const PIECE_BYTES = 1 << 18;

/** A commit got no clear answer. It may have been made, so it must not simply be sent again. */
export class UncertainCommit extends RunError {}

function askedWait(response: Response | undefined): number {
  const retryAfter = response?.headers.get('Retry-After') ?? '';
  const reset = response?.status === 429 ? /;\s*t=(\d+)/.exec(response.headers.get('RateLimit') ?? '')?.[1] : undefined;
  return Math.max(Number(reset ?? 0), Number(retryAfter) || (Date.parse(retryAfter) - Date.now()) / 1000 || 0);
}

/** A body that is sent in pieces, and tells as each is taken. As a Blob it can be sent again after a redirect. */
class WatchedBody extends Blob {
  constructor(
    private readonly content: Blob | Uint8Array,
    private readonly onPiece: (share: number) => void,
  ) {
    super([]);
    Object.defineProperty(this, 'size', { value: content instanceof Blob ? content.size : content.length });
  }

  override stream(): ReadableStream<Uint8Array<ArrayBuffer>> {
    let at = 0;
    return new ReadableStream({
      pull: async (controller) => {
        this.onPiece(at / (this.size || 1));
        if (at === this.size) return controller.close();
        const piece = this.content.slice(at, Math.min(this.size, at + PIECE_BYTES));
        at = Math.min(this.size, at + PIECE_BYTES);
        controller.enqueue(piece instanceof Blob ? new Uint8Array(await piece.arrayBuffer()) : piece);
      },
    });
  }
}

/** `fetch` wraps what went wrong, and a proxy's refusal twice. */
const causeOf = (error: unknown): string =>
  error instanceof Error && error.cause ? causeOf(error.cause) : messageOf(error);

/** The client passes a `progressHint` along with an upload. */
type ClientInit = RequestInit & { progressHint?: { part?: number; progressCallback?(share: number): void } };

/** A `fetch` for the Hub's client that retries, waits out rate limits, and shows the token to the Hub's own host only. */
export class Transport {
  private readonly dispatcher: EnvHttpProxyAgent;
  private readonly closed = new AbortController();
  private readonly signal: AbortSignal;

  constructor(
    private readonly settings: HubSettings,
    private readonly context: JobContext,
  ) {
    // undici's own deadlines are off: they run on while a large body is still being sent.
    this.dispatcher = new EnvHttpProxyAgent({
      ...settings.proxies,
      proxyTunnel: false,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    this.signal = AbortSignal.any([context.signal, this.closed.signal]);
  }

  readonly fetch: typeof fetch = async (input, init = {}) => {
    const { endpoint, token } = this.settings;
    const url = new URL(input instanceof Request ? input.url : input);
    const headers = new Headers(init.headers);
    if (headers.get('Authorization') === `Bearer ${TOKEN_STAND_IN}`) {
      if (token && url.origin === new URL(endpoint).origin) headers.set('Authorization', `Bearer ${token}`);
      else headers.delete('Authorization');
    }
    for (let attempt = 1; ; attempt++) {
      const answer = await this.sendOnce(url, { ...init, headers }).catch((error: unknown) => {
        this.signal.throwIfAborted();
        init.signal?.throwIfAborted();
        return causeOf(error);
      });
      const response = typeof answer === 'string' ? undefined : answer;
      // Xet asks whether it already has a chunk only to save bytes, so any failure counts as no.
      if (url.pathname.includes('/v1/chunks/')) return response ?? new Response(null, { status: 404 });
      if (response && !RETRIED.includes(response.status)) return response;
      const problem = response
        ? `${url.host} answered ${response.status}`
        : `${url.host} could not be reached (${answer})`;
      if (/\/commit\/[^/]+$/.test(url.pathname) && response?.status !== 429) throw new UncertainCommit(problem);
      if (attempt === MAX_ATTEMPTS) {
        const proxy = response ? '' : 'If this machine needs a proxy, check HTTPS_PROXY. ';
        throw new RunError(
          `${problem}, ${MAX_ATTEMPTS} times. ${proxy}Run the command again later; it sends only what is missing.`,
        );
      }
      await this.backOff(attempt, problem, response);
    }
  };

  /** Waits longer after each attempt, and at least as long as the Hub asks. */
  async backOff(attempt: number, problem: string, response?: Response): Promise<void> {
    const { retrySeconds } = this.settings;
    const jitter = 0.4 * retrySeconds * Math.random();
    const wanted = Math.max(askedWait(response), retrySeconds * 2 ** (attempt - 1));
    const seconds = Math.min(LONGEST_WAIT_SECONDS, wanted + jitter);
    this.context.log.note(`${problem}; trying again in ${formatDuration(seconds)}.`);
    await sleep(1000 * seconds, undefined, { signal: this.signal });
  }

  /** Also ends the uploads that the client leaves running after one has failed. */
  async close(): Promise<void> {
    this.closed.abort();
    await this.dispatcher.destroy();
  }

  /** Gives up only when nothing moves. It reads the whole answer, so a connection that drops half-way fails here too. */
  private async sendOnce(url: URL, init: ClientInit & { headers: Headers }): Promise<Response> {
    const { progressHint } = init;
    const body = typeof init.body === 'string' ? Buffer.from(init.body) : init.body;
    const onPiece = (share: number): void => {
      timer.refresh();
      if (progressHint?.part === undefined) progressHint?.progressCallback?.(share);
    };
    const upload = body instanceof Blob || body instanceof Uint8Array ? new WatchedBody(body, onPiece) : undefined;
    const seconds =
      this.settings.timeoutSeconds + Math.min(upload?.size ?? 0, BUFFERED.bytes) / BUFFERED.bytesPerSecond;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(new Error('no answer in time')), 1000 * seconds);
    try {
      const signal = AbortSignal.any([this.signal, deadline.signal, ...(init.signal ? [init.signal] : [])]);
      const sent = { method: init.method, headers: [...init.headers], body: upload, signal };
      const response = await send(url, { ...sent, dispatcher: this.dispatcher } as SentInit);
      const bytes = await response.arrayBuffer();
      const headers = new Headers([...response.headers]);
      // The client prints this header as it is.
      headers.delete('X-HF-Warning');
      return new Response(bytes.byteLength ? bytes : null, { status: response.status, headers });
    } finally {
      clearTimeout(timer);
    }
  }
}
