import { setTimeout } from 'node:timers/promises';
import type { JobContext } from '../context.js';
import { messageOf, RunError } from '../errors.js';
import { formatDuration } from '../text.js';
import type { HubSettings } from './settings.js';

/** The client is given this instead of the token, so that only this file can put the token into a request. */
export const TOKEN_STAND_IN = 'hf_stand_in';
export const MAX_ATTEMPTS = 7;
const RETRIED = [408, 429, 500, 502, 503, 504];
const LONGEST_WAIT_SECONDS = 3600;
/** An upload gets time for 20 kB a second. */
const UPLOAD_BYTES_PER_SECOND = 20_000;

/** A commit got no clear answer. It may have been made, so it must not simply be sent again. */
export class UncertainCommit extends RunError {}

function askedWait(response: Response | undefined): number {
  const retryAfter = response?.headers.get('Retry-After') ?? '';
  const reset = response?.status === 429 ? /;\s*t=(\d+)/.exec(response.headers.get('RateLimit') ?? '')?.[1] : undefined;
  return Math.max(Number(reset ?? 0), Number(retryAfter) || (Date.parse(retryAfter) - Date.now()) / 1000 || 0);
}

export async function backOff(
  attempt: number,
  problem: string,
  { log, signal }: JobContext,
  response?: Response,
): Promise<void> {
  const seconds = Math.min(
    LONGEST_WAIT_SECONDS,
    Math.max(askedWait(response), 0.25 * 2 ** attempt) + 0.2 * Math.random(),
  );
  log.note(`${problem}; trying again in ${formatDuration(seconds)}.`);
  await setTimeout(1000 * seconds, undefined, { signal });
}

/** Reads the whole answer, so that a connection that drops half-way counts as a failed attempt too. */
async function fetchWhole(url: URL, init: RequestInit, seconds: number, signal: AbortSignal): Promise<Response> {
  const deadline = new AbortController();
  const timer = globalThis.setTimeout(() => deadline.abort(new Error('no answer in time')), 1000 * seconds);
  try {
    const signals = [signal, deadline.signal, ...(init.signal ? [init.signal] : [])];
    const response = await fetch(url, { ...init, signal: AbortSignal.any(signals) });
    const body = await response.arrayBuffer();
    const headers = new Headers(response.headers);
    // The client prints this header as it is.
    headers.delete('X-HF-Warning');
    return new Response(body.byteLength ? body : null, { status: response.status, headers });
  } finally {
    clearTimeout(timer);
  }
}

/** A `fetch` for the Hub's client that retries, waits out rate limits, and shows the token to the Hub's own host only. */
export function hubFetch({ endpoint, token, timeoutSeconds }: HubSettings, context: JobContext): typeof fetch {
  return async (input, init = {}) => {
    const url = new URL(input instanceof Request ? input.url : input);
    const headers = new Headers(init.headers);
    if (headers.get('Authorization') === `Bearer ${TOKEN_STAND_IN}`) {
      if (token && url.origin === new URL(endpoint).origin) headers.set('Authorization', `Bearer ${token}`);
      else headers.delete('Authorization');
    }
    const bytes = init.body instanceof Blob ? init.body.size : ArrayBuffer.isView(init.body) ? init.body.byteLength : 0;
    const isCommit = /\/commit\/[^/]+$/.test(url.pathname);
    for (let attempt = 1; ; attempt++) {
      const seconds = timeoutSeconds + bytes / UPLOAD_BYTES_PER_SECOND;
      const answer = await fetchWhole(url, { ...init, headers }, seconds, context.signal).catch((error: unknown) => {
        context.signal.throwIfAborted();
        init.signal?.throwIfAborted();
        return messageOf(error instanceof Error ? (error.cause ?? error) : error);
      });
      const response = typeof answer === 'string' ? undefined : answer;
      if (response && !RETRIED.includes(response.status)) return response;
      const problem = response
        ? `${url.host} answered ${response.status}`
        : `${url.host} could not be reached (${answer})`;
      if (isCommit && response?.status !== 429) throw new UncertainCommit(problem);
      if (attempt === MAX_ATTEMPTS)
        throw new RunError(
          `${problem}, ${MAX_ATTEMPTS} times. Run the command again later; it sends only what is missing.`,
        );
      await backOff(attempt, problem, context, response);
    }
  };
}
