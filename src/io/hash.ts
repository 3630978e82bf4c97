import { createHash, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

export async function sha256OfFile(path: string, signal?: AbortSignal): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) {
    signal?.throwIfAborted();
    digest.update(chunk);
  }
  return digest.digest('hex');
}

/** One line of JSON behind its own checksum. */
export function seal(value: unknown): string {
  const json = JSON.stringify(value);
  return `${sha256(json)} ${json}\n`;
}

/** The value that `seal` was given, or undefined if the line is damaged. */
export function unseal<T>(line: string): T | undefined {
  const json = line.slice(65, -1);
  return line === `${sha256(json)} ${json}\n` ? (JSON.parse(json) as T) : undefined;
}
