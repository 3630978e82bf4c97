import { Readable } from 'node:stream';
import { ExpectedError, isSystemError } from '../errors.js';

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
