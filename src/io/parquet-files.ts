import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { listFiles, statIfPresent } from './files.js';

/** By content, whatever the name. A pipe is not looked at, since that would use up its bytes. */
export async function isParquet(path: string): Promise<boolean> {
  if (!statIfPresent(path)?.isFile()) return false;
  const file = await open(path, 'r');
  try {
    return (await file.read(Buffer.alloc(4), 0, 4, 0)).buffer.toString('latin1') === 'PAR1';
  } finally {
    await file.close();
  }
}

/** The Parquet files of a folder, in order. Those under `data/` stand for the whole, as in a dataset. */
export async function listShards(folder: string): Promise<string[]> {
  const names = (await listFiles(folder)).filter((name) => /\.(parquet|pq)$/i.test(name) && !/(^|\/)_/.test(name));
  const data = names.filter((name) => name.startsWith('data/'));
  return (data.length ? data : names).map((name) => join(folder, name));
}
