// Unpacks gzip, zstd and bzip2 as streams.

import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ExpectedError, isSystemError } from '../../errors.js';

/** zstddec ignores error codes and spins on corrupt input, so this many empty outputs in a row mean damage. */
const MOST_EMPTY_OUTPUTS = 256;
/** Input is fed in small slices, so that little is left to decode when a reader stops early. */
const SLICE_BYTES = 1 << 16;

async function* slices(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += SLICE_BYTES) yield chunk.subarray(at, at + SLICE_BYTES);
  }
}

/** The decoder frees its window only on reaching the end of its input. */
function release(outputs: Iterator<Uint8Array>): void {
  try {
    for (let step = 0; step < MOST_EMPTY_OUTPUTS && !outputs.next().done; step++);
  } catch (error) {
    if (!String(error).includes('Incomplete stream')) throw error;
  }
}

/** Reads any number of frames, skippable ones included, and throws if the last is cut short. */
export async function* decompressZstd(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { ZSTDDecoder } = await import('zstddec/stream');
  const decoder = new ZSTDDecoder();
  await decoder.init();
  const source = slices(chunks);
  // The decoder pulls its input synchronously, at most one slice per output, so one is always kept ready.
  let ready: Buffer | undefined;
  function* input(): Generator<Buffer> {
    while (ready) {
      const slice = ready;
      ready = undefined;
      yield slice;
    }
  }
  const outputs: Iterator<Uint8Array> = decoder.decodeStreaming(input());
  try {
    for (let empty = 0; empty < MOST_EMPTY_OUTPUTS; ) {
      ready ??= (await source.next()).value;
      const { done, value } = outputs.next();
      if (done) return;
      empty = value.length || !ready ? 0 : empty + 1;
      if (value.length) yield Buffer.from(value.buffer, value.byteOffset, value.length);
    }
    throw new Error('invalid zstd data');
  } finally {
    ready = undefined;
    release(outputs);
    await source.return(undefined);
  }
}

/** Reads any number of streams, as pbzip2 writes them, and throws if one is cut short or fails its checksum. */
export async function* decompressBzip2(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { default: unbzip2 } = await import('@openpgp/unbzip2-stream');
  const source = Readable.from(chunks);
  const blocks = unbzip2(Readable.toWeb(source) as ReadableStream<Uint8Array>);
  try {
    // The library throws when it is cancelled, so we close its source ourselves.
    for await (const block of blocks.values({ preventCancel: true }))
      yield Buffer.from(block.buffer, block.byteOffset, block.length);
  } catch (error) {
    if (error instanceof ExpectedError || isSystemError(error)) throw error;
    // Running out of input shows as a TypeError, whose words would help nobody.
    throw new Error('invalid bzip2 data', { cause: error });
  } finally {
    source.destroy();
  }
}

export function decompressGzip(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const gunzip = createGunzip({ chunkSize: 1 << 18 });
  return pipeline(Readable.from(chunks, { objectMode: false }), gunzip, (error) => error && gunzip.destroy(error));
}
