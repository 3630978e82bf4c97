// A file of a token folder. It waits on disk, game by game, until the whole input has shown which games are duplicates.

import { must } from '../../errors.js';
import { ScratchFile } from '../../io/scratch.js';

const BLOCK_BYTES = 1 << 18;
/** Before each game's bytes stand its number and their length, as two uint32. */
const HEAD_BYTES = 8;

export interface TokenizedGame {
  id: string;
  split: string;
  /** One UTF-16 unit per token. */
  tokens: string;
  /** Its line of `players.txt`. */
  players: string;
  /** White's and Black's. Here and in `result`, NaN is unknown. */
  ratings: number[];
  /** For White: 1, 0 or -1. */
  result: number;
}

function float32(values: number[]): Buffer {
  const bytes = Buffer.allocUnsafe(4 * values.length);
  for (const [at, value] of values.entries()) bytes.writeFloatLE(value, 4 * at);
  return bytes;
}

/** What a game adds to each file of its split. All numbers are little-endian. */
const BYTES_OF = {
  bin: ({ tokens }) => Buffer.from(tokens, 'utf16le'),
  'ids.txt': ({ id }) => Buffer.from(`${id}\n`),
  'players.txt': ({ players }) => Buffer.from(`${players}\n`),
  'ratings.bin': ({ ratings }) => float32(ratings),
  'result.bin': ({ result }) => float32([result]),
} satisfies Record<string, (game: TokenizedGame) => Buffer>;

export class PendingFile {
  private readonly file: ScratchFile;
  /** The sizes in which it is read back. Each holds whole games. */
  private readonly blocks: number[] = [];

  /** `isKept` takes a game's place among all games that passed the filters. */
  constructor(
    folder: string,
    readonly split: string,
    readonly ending: keyof typeof BYTES_OF,
    private readonly isKept: (number: number) => boolean,
  ) {
    this.file = new ScratchFile(folder);
  }

  /** Appends the games of this file's split. `first` is the number of the first game. */
  add(games: readonly TokenizedGame[], first: number): void {
    const parts: Buffer[] = [];
    for (const [at, game] of games.entries()) {
      if (game.split !== this.split) continue;
      const part = BYTES_OF[this.ending](game);
      const head = Buffer.allocUnsafe(HEAD_BYTES);
      head.writeUInt32LE(first + at);
      head.writeUInt32LE(part.length, 4);
      parts.push(head, part);
    }
    const bytes = Buffer.concat(parts);
    this.file.append(bytes);
    const unfilled = (this.blocks.at(-1) ?? Infinity) < BLOCK_BYTES ? must(this.blocks.pop()) : 0;
    this.blocks.push(unfilled + bytes.length);
  }

  get isEmpty(): boolean {
    for (const parts of this.keptParts()) if (parts.length) return false;
    return true;
  }

  *bytes(): Generator<Buffer> {
    for (const parts of this.keptParts()) yield Buffer.concat(parts);
  }

  /** For the file of tokens, its `offsets.bin`: 0, and then where each game ends, as uint64. */
  *offsets(): Generator<Buffer> {
    let tokens = 0;
    yield Buffer.alloc(8);
    for (const parts of this.keptParts()) {
      const offsets = Buffer.alloc(8 * parts.length);
      for (const [at, { length }] of parts.entries()) {
        tokens += length / 2;
        offsets.writeBigUInt64LE(BigInt(tokens), 8 * at);
      }
      yield offsets;
    }
  }

  close(): void {
    this.file.close();
  }

  private *keptParts(): Generator<Buffer[]> {
    let position = 0;
    for (const size of this.blocks) {
      const block = Buffer.allocUnsafe(size);
      this.file.read(block, position);
      position += size;
      const parts: Buffer[] = [];
      for (let at = 0, end = 0; at < size; at = end) {
        end = at + HEAD_BYTES + block.readUInt32LE(at + 4);
        if (this.isKept(block.readUInt32LE(at))) parts.push(block.subarray(at + HEAD_BYTES, end));
      }
      yield parts;
    }
  }
}
