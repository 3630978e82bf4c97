// The connection to Redis, and the queues on it, for the coordinator and the workers alike.

import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Processor, Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { z } from 'zod';
import type { Log } from '../context.js';
import { InputError, messageOf, RunError } from '../errors.js';
import { parseJson, printable } from '../text.js';
import { PREFIX } from './messages.js';

const CONNECT_MS = 8000;
const OUTAGE_MS = 60_000;
const PRESENCE_MS = 8000;
const SHUTDOWN_MS = 3000;
/** How long a job stays with a worker that has gone silent. The variable is for tests. */
const LEASE_MS = Number(process.env.GEN_POLICY_LEASE_MS) || 15_000;

/** The URL is never shown, since it can hold a password. */
function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isRedis = url && /^rediss?:$/.test(url.protocol) && url.hostname;
  if (isRedis && /^(\/\d*)?$/.test(url.pathname) && !url.search && !url.hash) return url;
  throw new InputError(
    "the queue's URL must be redis://[user:password@]host[:port][/database], or rediss://, with the password percent-encoded.",
  );
}

const isReply = (error: unknown): boolean => error instanceof Error && error.name === 'ReplyError';

/** A connection that rides out a restart of Redis, and gives up clearly on a long outage. */
export class RedisConnection {
  readonly client: Redis;
  readonly host: string;
  private readonly broken = new AbortController();
  private readonly password: string;
  private readonly seenErrors = new Set<string>();
  private lastError: unknown = new Error('no answer');
  private watchdog: NodeJS.Timeout | undefined;

  private constructor(
    url: URL,
    private readonly log: Log,
  ) {
    this.host = `${url.hostname}:${url.port || 6379}`;
    this.password = percentDecode(url.password);
    const host = url.hostname.replace(/^\[|\]$/g, '');
    this.client = new Redis({
      host,
      port: Number(url.port) || 6379,
      db: Number(url.pathname.slice(1)),
      username: url.username || undefined,
      password: this.password || undefined,
      // Hosted services tell their customers apart by the server name, which Node sends only when asked.
      tls: url.protocol === 'rediss:' ? { servername: isIP(host) ? undefined : host } : undefined,
      lazyConnect: true,
      maxRetriesPerRequest: null,
      retryStrategy: () => 500,
    });
    this.client.on('error', (error) => {
      this.lastError = error;
    });
  }

  static async open(text: string, log: Log): Promise<RedisConnection> {
    const connection = new RedisConnection(parseUrl(text), log);
    // A cluster refuses two keys with different hashes in one command, and so shows itself even behind a proxy.
    const greeting = connection.client.connect().then(() => connection.client.exists(`${PREFIX}:a`, `${PREFIX}:b`));
    const [outcome] = await Promise.race([Promise.allSettled([greeting]), sleep(CONNECT_MS, [], { ref: false })]);
    if (outcome?.status !== 'fulfilled') {
      connection.client.disconnect();
      if (isReply(outcome?.reason)) throw connection.explain(outcome?.reason);
      throw new RunError(
        `cannot use Redis at ${connection.host}: ${connection.describe(connection.lastError)}. Check that it runs, and the URL's address and password.`,
      );
    }
    connection.client.on('reconnecting', () => connection.warn('the connection was lost; waiting for it to return'));
    const outage = `Redis at ${connection.host} has not answered for ${OUTAGE_MS / 1000} s. Run the same command again when it is back.`;
    connection.watchdog = setTimeout(() => connection.broken.abort(new RunError(outage)), OUTAGE_MS);
    return connection;
  }

  /** Aborts when Redis has not answered a `list` for a minute. */
  get signal(): AbortSignal {
    return this.broken.signal;
  }

  /** Shows each kind of trouble once. */
  readonly warn = (error: unknown): void => {
    const message = this.describe(error).replace(/job \S+/g, 'a job');
    if (this.watchdog === undefined || this.seenErrors.has(message) || this.seenErrors.size > 20) return;
    this.seenErrors.add(message);
    this.log.warn(`Redis at ${this.host}: ${message}.`);
  };

  /** A plain message for a command that Redis refused. Any other error stays as it is. */
  explain(error: unknown): unknown {
    if (!isReply(error)) return error;
    if (/^(CROSSSLOT|CLUSTERDOWN|MOVED)/.test(messageOf(error))) {
      return new InputError(
        `Redis at ${this.host} is in cluster mode, which the queue cannot use. Give a single Redis or Valkey server; it needs only a few MB.`,
      );
    }
    return new RunError(
      `Redis at ${this.host} refused a command (${this.describe(error)}). Mend that, then run the same command again.`,
    );
  }

  /** Nothing is kept once it is done, so that Redis's memory does not grow with the plan. */
  queue(name: string): Queue {
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true, attempts: 10 };
    const options = { connection: this.client, prefix: PREFIX, streams: { events: { maxLen: 10 } }, defaultJobOptions };
    return new Queue(name, options).on('error', this.warn);
  }

  /** A job goes to another worker however often its workers die: on a cluster, pre-emption is the usual cause. */
  consume(name: string, concurrency: number, work: Processor): Worker {
    const leases = { lockDuration: LEASE_MS, stalledInterval: Math.ceil(LEASE_MS / 5), maxStalledCount: 1_000_000 };
    return new Worker(name, work, { connection: this.client, prefix: PREFIX, concurrency, ...leases }).on(
      'error',
      this.warn,
    );
  }

  /** Lists a member for the next few seconds, by Redis's clock, as machines' clocks differ. */
  async announce(key: string, member: object): Promise<void> {
    await this.client.zadd(key, String((await this.now()) + PRESENCE_MS), JSON.stringify(member));
    await this.client.pexpire(key, PRESENCE_MS);
  }

  async withdraw(key: string, member: object): Promise<void> {
    await this.client.zrem(key, JSON.stringify(member));
  }

  /** The live members that are valid. */
  async list<T>(key: string, schema: z.ZodType<T>): Promise<T[]> {
    await this.client.zremrangebyscore(key, '-inf', await this.now());
    const members = await this.client.zrange(key, '0', '9999');
    this.watchdog?.refresh();
    return members.flatMap((member) => {
      const parsed = schema.safeParse(parseJson(member));
      if (!parsed.success)
        this.warn(`an entry of ${key} is not valid and is ignored; are all machines on one version of gen-policy?`);
      return parsed.success ? [parsed.data] : [];
    });
  }

  /** Gives the steps of a shutdown a few seconds, since they would wait for ever on a Redis that is gone. */
  async waitBriefly(...steps: (Promise<unknown> | undefined)[]): Promise<void> {
    const settled = Promise.all(steps.map((step) => step?.catch(this.warn)));
    await Promise.race([settled, sleep(SHUTDOWN_MS, undefined, { ref: false })]);
  }

  close(): void {
    clearTimeout(this.watchdog);
    this.watchdog = undefined;
    this.client.disconnect();
  }

  private async now(): Promise<number> {
    return 1000 * Number((await this.client.time())[0]);
  }

  private describe(error: unknown): string {
    const message = printable(messageOf(error instanceof AggregateError ? error.errors[0] : error)).replace(/\.$/, '');
    return this.password ? message.replaceAll(this.password, '***') : message;
  }
}

/** Redis calls wait out an outage, so a caller that must stop cannot simply await them. */
export function unlessAborted<T>(pending: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    void pending.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}
