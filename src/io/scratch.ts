import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, RunError } from '../errors.js';

/** A temporary file without a name, so that even a killed process leaves nothing behind. */
export class ScratchFile {
  private descriptor: number | undefined;
  private end = 0;

  /** By default it lies in `TMPDIR`. */
  constructor(private readonly folder?: string) {}

  write(bytes: Uint8Array, position: number): void {
    try {
      if (this.descriptor === undefined) {
        const path = join(this.folder ?? tmpdir(), `.gen-policy.${randomBytes(6).toString('hex')}.tmp`);
        this.descriptor = openSync(path, 'wx+', 0o600);
        unlinkSync(path);
      }
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(this.descriptor, bytes, done, bytes.length - done, position + done);
      }
    } catch (error) {
      const wayOut = this.folder ? 'Free some space there' : 'Set TMPDIR to a folder with room';
      throw new RunError(`cannot write scratch data in ${this.folder ?? tmpdir()} (${messageOf(error)}). ${wayOut}.`);
    }
    this.end = Math.max(this.end, position + bytes.length);
  }

  /** Returns where the bytes went. */
  append(bytes: Uint8Array): number {
    const position = this.end;
    this.write(bytes, position);
    return position;
  }

  /** Bytes that were never written read as zeros. */
  read(into: Uint8Array, position: number): void {
    const found = this.descriptor === undefined ? 0 : readSync(this.descriptor, into, 0, into.length, position);
    into.fill(0, found);
  }

  /** Drops the bytes. The next write begins a new file. */
  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    this.end = 0;
  }
}
