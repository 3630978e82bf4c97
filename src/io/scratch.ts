// Data that waits on disk, so that its size costs no memory.

import { hash, randomBytes } from 'node:crypto';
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

const KEY_BYTES = 14;
/** A key's hash, then the value's offset (6 bytes) and length (4 bytes). */
const SLOT_BYTES = KEY_BYTES + 10;

/** A map from text to text that lives in scratch files, so that its size costs no memory. Values are not empty. */
export class DiskMap {
  private readonly index = new ScratchFile();
  private readonly values = new ScratchFile();
  private readonly slot = Buffer.alloc(SLOT_BYTES);
  private readonly slots: number;

  /** `capacity` is the most keys that will be set. */
  constructor(capacity: number) {
    this.slots = 2 * capacity + 1;
  }

  get(key: string): string | undefined {
    if (!this.find(key).isUsed) return undefined;
    const value = Buffer.allocUnsafe(this.slot.readUInt32LE(KEY_BYTES + 6));
    this.values.read(value, this.slot.readUIntLE(KEY_BYTES, 6));
    return value.toString();
  }

  /** The first value of a key stays. */
  add(key: string, value: string): void {
    this.set(key, value, false);
  }

  set(key: string, value: string, replaces = true): void {
    const { digest, position, isUsed } = this.find(key);
    if (isUsed && !replaces) return;
    const bytes = Buffer.from(value);
    digest.copy(this.slot, 0, 0, KEY_BYTES);
    this.slot.writeUIntLE(this.values.append(bytes), KEY_BYTES, 6);
    this.slot.writeUInt32LE(bytes.length, KEY_BYTES + 6);
    this.index.write(this.slot, position);
  }

  close(): void {
    this.index.close();
    this.values.close();
  }

  /** Leaves the key's slot, or the empty one where it belongs, in `this.slot`. */
  private find(key: string): { digest: Buffer; position: number; isUsed: boolean } {
    const digest = hash('sha256', key, 'buffer');
    for (let number = digest.readUIntLE(KEY_BYTES, 6); ; number++) {
      const position = (number % this.slots) * SLOT_BYTES;
      this.index.read(this.slot, position);
      const isUsed = this.slot.readUInt32LE(KEY_BYTES + 6) > 0;
      if (!isUsed || digest.compare(this.slot, 0, KEY_BYTES, 0, KEY_BYTES) === 0) return { digest, position, isUsed };
    }
  }
}
