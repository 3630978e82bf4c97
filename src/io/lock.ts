import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readFileSync, readlinkSync, writeSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { JobContext } from '../context.js';
import { hasCode, isSystemError, RunError } from '../errors.js';
import { printable, shellWord } from '../text.js';
import { makeFolder } from './durable.js';
import { listIfPresent, readIfPresent, statIfPresent, unlessAbsent } from './files.js';
import { seal, unseal } from './hash.js';

export const LOCK_FILE = /^lock-(\d+)$/;
const BEAT_MS = 2000;
const LAPSE_MS = 30_000;

interface Owner {
  token: string;
  host: string;
  /** The boot and the PID namespace. A process id can be looked up only within the same ones. */
  realm: string;
  pid: number;
  started: string | undefined;
}

type Holder = Pick<Owner, 'host' | 'pid'> & { text: string };

/** Proof of holding a lock, which any thread can test. */
export interface Claim {
  folder: string;
  generation: number;
  text: string;
}

const lockPath = (folder: string, generation: number): string => join(folder, `lock-${generation}`);

/** The state and start time of a Linux process. The start time tells it from a later one with the same id. */
function processStatus(pid: number): { state?: string; started?: string } {
  const stat = unlessAbsent(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { state: fields?.[0], started: fields?.[19] };
}

function ourselves(): Owner {
  const boot = unlessAbsent(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  const realm = `${boot} ${unlessAbsent(() => readlinkSync('/proc/self/ns/pid'))}`;
  const { pid } = process;
  return { token: randomBytes(8).toString('hex'), host: hostname(), realm, pid, started: processStatus(pid).started };
}

/** Undefined if a process has the id, but nothing tells whether it is the same one, as without `/proc`. */
function isAlive({ pid, started }: Owner): boolean | undefined {
  const status = processStatus(pid);
  if (status.started !== undefined) return status.started === started && status.state !== 'Z';
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (hasCode(error, 'ESRCH')) return false;
    if (!hasCode(error, 'EPERM')) throw error;
  }
  return undefined;
}

/** Watches for a heartbeat. Even an old lock is watched for a few beats, since the other host's clock may be wrong. */
async function isBeating(path: string, lapseMs: number, { log, signal }: JobContext): Promise<boolean> {
  const seen = statIfPresent(path)?.mtimeMs;
  if (seen === undefined) return false;
  const waitMs = Math.min(lapseMs, Math.max(2.5 * BEAT_MS, lapseMs - (Date.now() - seen)));
  log.note(`The folder is locked; waiting up to ${Math.ceil(waitMs / 1000)} s to see whether that run is alive.`);
  for (let waited = 0; waited < waitMs; waited += 100) {
    await setTimeout(100);
    signal.throwIfAborted();
    const now = statIfPresent(path)?.mtimeMs;
    if (now !== seen) return now !== undefined;
  }
  return false;
}

/** Whoever holds this lock, if they are alive, and the lock's text. */
async function holderOf(path: string, context: JobContext): Promise<Holder | undefined> {
  const read = async (): Promise<Owner | undefined> => unseal<Owner>((await readIfPresent(path)) ?? '');
  // An empty lock is being written just now, or its writer died in that instant.
  const owner = (await read()) ?? (await setTimeout(1000).then(read));
  if (!owner) return undefined;
  const self = ourselves();
  const isLocal = owner.host === self.host && owner.realm === self.realm;
  const isLive = (isLocal ? isAlive(owner) : undefined) ?? (await isBeating(path, LAPSE_MS, context));
  return isLive ? { host: owner.host, pid: owner.pid, text: seal(owner) } : undefined;
}

async function refuseIfLive(path: string, context: JobContext): Promise<void> {
  const holder = await holderOf(path, context);
  if (!holder) return;
  const folder = dirname(dirname(path));
  throw new RunError(
    `another run (process ${holder.pid} on ${printable(holder.host)}) holds the lock on ${folder}. ` +
      `Watch it with \`gen-policy status ${shellWord(folder)}\`, stop it, or choose another --output.`,
  );
}

export function assertHeld({ folder, generation, text }: Claim): void {
  const isOurs = unlessAbsent(() => readFileSync(lockPath(folder, generation), 'utf8')) === text;
  if (isOurs && !statIfPresent(lockPath(folder, generation + 1))) return;
  throw new RunError(`this run lost its lock on ${dirname(folder)} to another run, and has stopped writing.`);
}

async function generations(folder: string): Promise<number[]> {
  return (await listIfPresent(folder)).flatMap((name) => Number(LOCK_FILE.exec(name)?.[1] ?? 0) || []);
}

const latestGeneration = async (folder: string): Promise<number> => Math.max(0, ...(await generations(folder)));

/** The process that is writing here, if one is. It only looks, and takes no lock. */
export async function liveOwner(folder: string, context: JobContext): Promise<Holder | undefined> {
  const latest = await latestGeneration(folder);
  return latest ? holderOf(lockPath(folder, latest), context) : undefined;
}

/**
 * One writer per folder. Locks are numbered and the highest holds, so that taking over from a dead owner
 * is one exclusive create, which only one of several rivals can win.
 */
export class Lock {
  private readonly lost = new AbortController();
  private readonly heartbeat = setInterval(() => this.beat(), BEAT_MS).unref();

  private constructor(
    readonly claim: Claim,
    private readonly descriptor: number,
  ) {}

  /** Makes the folder if it is missing. */
  static async acquire(folder: string, context: JobContext): Promise<Lock> {
    const self = ourselves();
    for (;;) {
      const latest = await latestGeneration(folder);
      if (latest) await refuseIfLive(lockPath(folder, latest), context);
      // While we waited, the owner may have finished and removed the folder, and another run may have come.
      if ((await latestGeneration(folder)) !== latest) continue;
      await makeFolder(folder);
      const claim = { folder, generation: latest + 1, text: seal(self) };
      let lock: Lock;
      try {
        lock = new Lock(claim, openSync(lockPath(folder, claim.generation), 'wx'));
      } catch (error) {
        // A rival was quicker, or an owner that has just finished removed the folder.
        if (hasCode(error, 'EEXIST', 'ENOENT')) continue;
        throw error;
      }
      if (await lock.confirm()) return lock;
    }
  }

  /** Aborts when the lock turns out to be lost. */
  get signal(): AbortSignal {
    return this.lost.signal;
  }

  async release(): Promise<void> {
    clearInterval(this.heartbeat);
    closeSync(this.descriptor);
    const path = lockPath(this.claim.folder, this.claim.generation);
    const text = await readIfPresent(path);
    if (text === this.claim.text) await rm(path, { force: true });
  }

  /** Writes our name into the new lock and removes older ones. False if a rival has made a higher one meanwhile. */
  private async confirm(): Promise<boolean> {
    const { folder, generation, text } = this.claim;
    try {
      writeSync(this.descriptor, text, 0);
    } catch (error) {
      await this.release();
      if (isSystemError(error)) error.path ??= lockPath(folder, generation);
      throw error;
    }
    const others = (await generations(folder)).filter((other) => other !== generation);
    if (others.some((other) => other > generation)) {
      await this.release();
      return false;
    }
    for (const other of others) await rm(lockPath(folder, other), { force: true });
    return true;
  }

  private beat(): void {
    try {
      assertHeld(this.claim);
      // Rewriting lets the file server set the time. Closing is what makes NFS show it to other hosts.
      const descriptor = openSync(lockPath(this.claim.folder, this.claim.generation), 'r+');
      writeSync(descriptor, this.claim.text, 0);
      closeSync(descriptor);
    } catch (error) {
      this.lost.abort(error);
    }
  }
}
