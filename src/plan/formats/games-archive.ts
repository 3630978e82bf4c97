// chess.com's monthly archive: one JSON document, with its games under "games".

import { InputError, messageOf } from '../../errors.js';
import { displayName, peek } from '../../io/text-file.js';
import { printable } from '../../text.js';

const ARCHIVE = /^\s*\{\s*"games"\s*:\s*\[/;

async function* gamesAsLines(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { JSONParser } = await import('@streamparser/json');
  const parser = new JSONParser({ paths: ['$.games.*'], keepStack: false });
  const lines: string[] = [];
  // A game's "fen" is its last position, and would make the row a position.
  parser.onValue = ({ value }) => lines.push(`${JSON.stringify({ ...(value as object), fen: undefined })}\n`);
  const damaged = (cause: string): InputError =>
    new InputError(`${displayName(path)} is not valid JSON (${printable(cause)}). Download it again.`);
  for await (const chunk of chunks) {
    try {
      parser.write(chunk);
    } catch (error) {
      throw damaged(messageOf(error));
    }
    if (lines.length) yield Buffer.from(lines.splice(0).join(''));
  }
  if (!parser.isEnded) throw damaged('it is cut short');
}

/** An archive becomes JSON Lines, with a game on each line. Any other text passes unchanged. */
export async function withArchiveAsLines(path: string, stream: AsyncIterable<Buffer>): Promise<AsyncIterable<Buffer>> {
  const [head, chunks] = await peek(stream, 256);
  return ARCHIVE.test(new TextDecoder().decode(head.subarray(0, 256))) ? gamesAsLines(path, chunks) : chunks;
}
