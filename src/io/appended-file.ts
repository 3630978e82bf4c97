import { closeSync, fdatasyncSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isSystemError } from '../errors.js';

/** A kill loses nothing that was written. A power cut loses what was written within this time. */
const SYNC_MS = 5000;

/** A file that grows by whole records. Only its last record can be cut short. */
export class AppendedFile {
  private descriptor: number | undefined;
  private syncedAt = performance.now();

  constructor(readonly path: string) {}

  append(text: string): void {
    try {
      if (this.descriptor === undefined) mkdirSync(dirname(this.path), { recursive: true });
      this.descriptor ??= openSync(this.path, 'a');
      writeFileSync(this.descriptor, text);
      if (performance.now() - this.syncedAt < SYNC_MS) return;
      fdatasyncSync(this.descriptor);
      this.syncedAt = performance.now();
    } catch (error) {
      if (isSystemError(error)) error.path ??= this.path;
      throw error;
    }
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}
