// Reads a source of games, in any form, as batches for the threads.

import { createHash } from 'node:crypto';
import { FEN_IN_TEXT } from '../chess/position.js';
import { InputError, must } from '../errors.js';
import type { Cell } from '../io/table/columns.js';
import { inspectParquet, readParquet } from '../io/table/parquet-read.js';
import { valuesOf } from '../io/table/vector-cells.js';
import { displayName, readLines, readTextBytes } from '../io/text/text-file.js';
import { looksLikePgn, peekFormat, type TextFormat } from '../plan/formats/detect.js';
import type { RecordSource } from '../plan/formats/records.js';
import { recordSourceOf } from '../plan/formats/text.js';
import { bareName } from '../plan/table.js';
import type { GameBatch, TableGame } from './batch.js';
import { findGameStart, QUOTE_BYTES } from './pgn.js';
import type { SourceFile } from './sources.js';
import { gamesOfRow, isGameColumn } from './table.js';

const BATCH_BYTES = 1 << 20;
/** Enough, nearly always, to find a game's start in. */
const FIRST_WINDOW = 2 * QUOTE_BYTES;
/** A game over 1 MiB is skipped; with no end after this much, the file is not PGN. */
const MAX_UNBROKEN_BYTES = 16 << 20;

export interface GameSource {
  name: string;
  /** Parquet and self-play have rows, which count from 0, in place of lines. */
  hasRows?: boolean;
  batches: AsyncIterable<GameBatch> | GameBatch[];
}

/** Cuts at a game soon after each MiB, so batches do not depend on how the bytes arrive. */
async function* pgnBatches(name: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<GameBatch> {
  let held: Buffer[] = [];
  let length = 0;
  let window = FIRST_WINDOW;
  for await (const chunk of chunks) {
    held.push(chunk);
    length += chunk.length;
    while (length >= BATCH_BYTES + window) {
      const bytes = Buffer.concat(held);
      const start = findGameStart(bytes.toString('latin1', BATCH_BYTES, BATCH_BYTES + window));
      if (start === undefined && window >= MAX_UNBROKEN_BYTES) {
        throw new InputError(
          `${name} runs on for over 16 MiB without a new game; the limit for a game is 1 MiB. Check that it is PGN.`,
        );
      }
      const cut = start === undefined ? 0 : BATCH_BYTES + start;
      [held, length, window] = [[bytes.subarray(cut)], length - cut, cut ? FIRST_WINDOW : 2 * window];
      if (cut) yield bytes.subarray(0, cut);
    }
  }
  if (length) yield Buffer.concat(held);
}

async function* recordBatches({ names, records }: RecordSource<Cell>): AsyncGenerator<GameBatch> {
  // Batches follow the rows alone, so that they are the same however the file is compressed.
  const games: TableGame[] = [];
  let bytes = 0;
  for await (const batch of records()) {
    const bare = names.map(bareName);
    for (const { values, line = 0, fault: unreadable } of batch) {
      // In JSON Lines a later row may add a `fen`. It is unknown whether the game starts or ends there.
      const fault =
        unreadable ?? (values[bare.indexOf('fen')] ? 'it has a "fen", as a list of positions has' : undefined);
      for (const game of fault ? [{ tags: new Map(), movetext: '', line, fault }] : gamesOfRow(bare, values, line)) {
        games.push(game);
        bytes += 500 + game.movetext.length;
      }
      if (bytes < BATCH_BYTES) continue;
      yield games.splice(0);
      bytes = 0;
    }
  }
  if (games.length) yield games;
}

function refuseOtherThanPgn(name: string, format: TextFormat, opening: string): void {
  if (format.kind === 'unknown' && format.isTable) throw new InputError(`${name} ${format.reason}.`);
  if (format.kind !== 'pgn' && ('holds' in format || (!looksLikePgn(opening) && FEN_IN_TEXT.test(opening))))
    throw new InputError(`${name} holds positions, not PGN. Save it to a file whose name does not end in .pgn.`);
}

async function* textBatches(
  file: SourceFile,
  onRead: (bytes: number) => void,
  signal: AbortSignal,
): AsyncGenerator<GameBatch> {
  const { path, member } = file;
  const digest = file.bytes === undefined ? createHash('sha256') : undefined;
  const name = displayName(path);
  const stream = readTextBytes(path, { member, onRead, digest, signal });
  try {
    const { format, head, chunks } = await peekFormat(path, stream);
    const isTable = 'holds' in format && format.holds === 'games';
    if (!isTable) refuseOtherThanPgn(name, format, head.join('\n'));
    yield* isTable
      ? recordBatches(recordSourceOf(name, format, () => readLines(path, chunks)))
      : pgnBatches(name, chunks);
    file.pipeSha256 = digest?.digest('hex');
  } finally {
    await stream.return(undefined);
  }
}

async function* parquetBatches(
  { path, bytes = 0 }: SourceFile,
  onRead: (bytes: number) => void,
): AsyncGenerator<GameBatch> {
  const { columns, rows } = await inspectParquet(path);
  const names = columns.map(({ name }) => name).filter(isGameColumn);
  const bare = names.map(bareName);
  let row = 0;
  for await (const batch of readParquet(path, { columns: names, read: valuesOf })) {
    const first = must(batch[0]);
    const cellsOf = (at: number): (Cell | undefined)[] => batch.map((column) => column[at]);
    yield first.flatMap((_, at) => gamesOfRow(bare, cellsOf(at), row++));
    onRead((bytes * first.length) / rows);
  }
}

export function gamesIn(file: SourceFile, onRead: (bytes: number) => void, signal: AbortSignal): GameSource {
  const hasRows = file.kind === 'parquet-games';
  const batches = hasRows ? parquetBatches(file, onRead) : textBatches(file, onRead, signal);
  return { name: displayName(file.path), hasRows, batches };
}
