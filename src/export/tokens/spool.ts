import { ScratchFile } from '../../io/scratch.js';
import type { TokenAddition } from '../../store/manifest.js';

/** A game's number, its length in tokens, its id, both ratings, its result and the length of its players. */
const RECORD_BYTES = 32;
/** Where each lies in a record. */
const ADDITION_BYTES: Record<TokenAddition, [start: number, end: number]> = { ratings: [16, 24], result: [24, 28] };
const BLOCK_GAMES = 4096;

export interface SpooledGame {
  /** Its place among all games that passed the filters. */
  number: number;
  id: string;
  /** One UTF-16 unit per token. */
  tokens: string;
  /** Its line of `players.txt`. */
  players: string;
  /** White's and Black's. Here and in `result`, NaN is unknown. */
  ratings: number[];
  /** For White: 1, 0 or -1. */
  result: number;
}

interface GameSpan {
  record: Buffer;
  /** Where its tokens lie in its block, in bytes. Its players follow them, up to `next`. */
  start: number;
  end: number;
  next: number;
}

interface Block {
  kept: GameSpan[];
  position: number;
  bytes: number;
}

/** One split's games on disk, where they wait until the whole input has shown which of them are duplicates. */
export class TokenSpool {
  private readonly index: ScratchFile;
  private readonly tokens: ScratchFile;
  private count = 0;

  constructor(
    folder: string,
    private readonly isKept: (number: number) => boolean,
  ) {
    this.index = new ScratchFile(folder);
    this.tokens = new ScratchFile(folder);
  }

  add(games: readonly SpooledGame[]): void {
    const records = Buffer.alloc(RECORD_BYTES * games.length);
    for (const [index, { number, id, tokens, players, ratings, result }] of games.entries()) {
      records.writeUInt32LE(number, RECORD_BYTES * index);
      records.writeUInt32LE(tokens.length, RECORD_BYTES * index + 4);
      records.writeUInt32LE(players.length, RECORD_BYTES * index + 28);
      records.write(id, RECORD_BYTES * index + 8, 'hex');
      for (const [place, fact] of [...ratings, result].entries())
        records.writeFloatLE(fact, RECORD_BYTES * index + 16 + 4 * place);
    }
    this.index.append(records);
    this.tokens.append(Buffer.from(games.map(({ tokens, players }) => tokens + players).join(''), 'utf16le'));
    this.count += games.length;
  }

  get isEmpty(): boolean {
    for (const { kept } of this.blocks()) if (kept.length) return false;
    return true;
  }

  /** Little-endian uint16. */
  *tokenBytes(): Generator<Buffer> {
    for (const block of this.blocks()) {
      const text = this.textOf(block);
      yield Buffer.concat(block.kept.map(({ start, end }) => text.subarray(start, end)));
    }
  }

  *playerLines(): Generator<Buffer> {
    for (const block of this.blocks()) {
      const text = this.textOf(block);
      yield Buffer.from(block.kept.map(({ end, next }) => `${text.toString('utf16le', end, next)}\n`).join(''));
    }
  }

  /** Little-endian uint64: 0, and then where each game ends, in tokens. */
  *offsetBytes(): Generator<Buffer> {
    let offset = 0;
    yield Buffer.alloc(8);
    for (const { kept } of this.blocks()) {
      const offsets = Buffer.alloc(8 * kept.length);
      for (const [index, { start, end }] of kept.entries()) {
        offset += (end - start) / 2;
        offsets.writeBigUInt64LE(BigInt(offset), 8 * index);
      }
      yield offsets;
    }
  }

  *idLines(): Generator<Buffer> {
    for (const { kept } of this.blocks())
      yield Buffer.from(kept.map(({ record }) => `${record.toString('hex', 8, 16)}\n`).join(''));
  }

  /** Little-endian float32. */
  *additionBytes(name: TokenAddition): Generator<Buffer> {
    for (const { kept } of this.blocks())
      yield Buffer.concat(kept.map(({ record }) => record.subarray(...ADDITION_BYTES[name])));
  }

  close(): void {
    this.index.close();
    this.tokens.close();
  }

  private textOf({ position, bytes }: Block): Buffer {
    const text = Buffer.alloc(bytes);
    this.tokens.read(text, position);
    return text;
  }

  private *blocks(): Generator<Block> {
    for (let first = 0, position = 0; first < this.count; first += BLOCK_GAMES) {
      const records = Buffer.alloc(RECORD_BYTES * Math.min(BLOCK_GAMES, this.count - first));
      this.index.read(records, RECORD_BYTES * first);
      const kept: GameSpan[] = [];
      let bytes = 0;
      for (let at = 0; at < records.length; at += RECORD_BYTES) {
        const [start, end] = [bytes, bytes + 2 * records.readUInt32LE(at + 4)];
        bytes = end + 2 * records.readUInt32LE(at + 28);
        if (this.isKept(records.readUInt32LE(at)))
          kept.push({ record: records.subarray(at, at + RECORD_BYTES), start, end, next: bytes });
      }
      yield { kept, position, bytes };
      position += bytes;
    }
  }
}
