// The results that a command has so far, in the user's cache folder, so that the same command goes on after any stop.

import { createReadStream, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { JobContext, Log } from '../context.js';
import { isSystemError } from '../errors.js';
import { AppendedFile } from './durable.js';
import { listIfPresent, statIfPresent } from './files.js';
import { seal, sha256, unseal } from './hash.js';
import { GENERATOR } from './package.js';
import { DiskMap } from './scratch.js';

const KEPT_MS = 30 * 86_400_000;
/** No line is shorter than its checksum and its key. */
const LEAST_LINE_BYTES = 100;

const digestOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 32);

async function removeAbandoned(folder: string): Promise<void> {
  for (const path of (await listIfPresent(folder)).map((name) => join(folder, name)))
    if (Date.now() - (statIfPresent(path)?.mtimeMs ?? Infinity) > KEPT_MS) rmSync(path, { force: true });
}

/** Each result is found by all that it was made from, so one that is out of date is never used. */
export class Journal<Value> {
  private earlier: DiskMap | undefined;
  private canSave = true;
  private readonly file: AppendedFile;

  private constructor(
    path: string,
    private readonly log: Log,
  ) {
    this.file = new AppendedFile(path);
  }

  /** `identity` is what all results depend on, such as the hash of a model. */
  static async open<Value>(
    command: string,
    identity: unknown,
    context: JobContext,
    { isQuiet = false } = {},
  ): Promise<Journal<Value>> {
    const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'gen-policy', 'unfinished');
    const path = join(folder, `${command}-${digestOf([GENERATOR, identity])}`);
    const journal = new Journal<Value>(path, context.log);
    // Not when the work ends: the command has yet to write and print its result, and that can fail too.
    context.afterSuccess?.push(() => statIfPresent(path) && rmSync(path, { force: true }));
    try {
      await removeAbandoned(folder);
      await journal.load(context.signal);
      if (journal.earlier && !isQuiet)
        context.log.note(`Going on from the results in ${path}. Delete it to start afresh.`);
    } catch (error) {
      journal.stopSaving(error);
    }
    return journal;
  }

  /** The saved result for `key`, or else that of `work`, which is saved. It must survive JSON. */
  async remember(key: unknown, work: () => Promise<Value>): Promise<Value> {
    const saved = this.find(key);
    if (saved !== undefined) return saved;
    const value = await work();
    this.add(key, value);
    return value;
  }

  find(key: unknown): Value | undefined {
    const json = this.earlier?.get(digestOf(key));
    return json && JSON.parse(json);
  }

  add(key: unknown, value: Value): void {
    try {
      // The line break comes first, to end a line that a kill has cut short.
      if (this.canSave) this.file.append(`\n${seal([digestOf(key), value]).trimEnd()}`);
    } catch (error) {
      this.stopSaving(error);
    }
  }

  /** What work is still under way is no longer saved. */
  close(): void {
    this.file.close();
    this.earlier?.close();
    this.canSave = false;
  }

  private async load(signal: AbortSignal): Promise<void> {
    const { path } = this.file;
    const size = statIfPresent(path)?.size;
    if (!size) return;
    this.earlier = new DiskMap(Math.ceil(size / LEAST_LINE_BYTES));
    for await (const line of createInterface({ input: createReadStream(path, { end: size - 1 }) })) {
      signal.throwIfAborted();
      const entry = unseal<[key: string, value: Value]>(`${line}\n`);
      if (entry) this.earlier.add(entry[0], JSON.stringify(entry[1]));
    }
  }

  /** The work itself needs no journal, so it goes on. */
  private stopSaving(error: unknown): void {
    if (!isSystemError(error)) throw error;
    this.canSave = false;
    this.log.warn(
      `results cannot be saved in ${dirname(this.file.path)} (${error.code}), so a stop would lose them. Set XDG_CACHE_HOME to a folder with room.`,
    );
  }
}
