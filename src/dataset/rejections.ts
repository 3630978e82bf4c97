// `rejected.jsonl`: the plan rows that were set aside instead of being labelled.

import { join } from 'node:path';
import { InputError } from '../errors.js';
import type { Batches } from '../io/batches.js';
import { readLines, readTextBytes } from '../io/text/text-file.js';
import { type DatasetManifest, REJECTED_FILE } from '../store/manifest.js';
import { checkedPath, rejectedFileOf } from '../store/open.js';
import { type LockedFolder, writeListedFile } from '../store/write.js';

export interface Rejection {
  plan_index: number;
  /** In a text plan, from 1. */
  line?: number | undefined;
  input: string;
  reason: string;
}

export async function* readRejections(folder: string): AsyncGenerator<Rejection[]> {
  const path = join(folder, REJECTED_FILE);
  for await (const lines of readLines(path, readTextBytes(path))) {
    yield lines.map((line) => {
      if (!/^\{"plan_index":\d+,.*\}$/s.test(line)) throw new InputError(`${path} is damaged. Restore it from a copy.`);
      return JSON.parse(line);
    });
  }
}

/** A dataset's rejections, if it has any, once the file's hash is known to match. */
export async function* readCheckedRejections(folder: string, manifest: DatasetManifest): AsyncGenerator<Rejection[]> {
  if (!manifest.rejected_rows) return;
  await checkedPath(folder, rejectedFileOf(manifest));
  yield* readRejections(folder);
}

/** Returns the file's SHA-256. */
export async function writeRejections(locked: LockedFolder, batches: Batches<Rejection>): Promise<string> {
  async function* lines(): AsyncGenerator<string> {
    for await (const batch of batches) yield batch.map((rejection) => `${JSON.stringify(rejection)}\n`).join('');
  }
  return (await writeListedFile(locked, REJECTED_FILE, lines())).sha256;
}
