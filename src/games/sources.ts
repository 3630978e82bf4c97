import { basename, join } from 'node:path';
import { FEN_IN_TEXT } from '../chess/position.js';
import type { Log } from '../context.js';
import { InputError, must } from '../errors.js';
import { isParquet, statIfPresent } from '../io/files.js';
import { inspectParquet, readParquet } from '../io/parquet-read.js';
import { displayName, peek, readTextBytes, STDIN } from '../io/text-file.js';
import { looksLikePgn } from '../plan/formats/text.js';
import { listInputs } from '../store/inputs.js';
import { REJECTED_FILE } from '../store/manifest.js';
import type { GameBatch } from './game.js';
import { findGameStart } from './pgn.js';

const BATCH_BYTES = 1 << 20;
/** A game over 1 MiB is skipped; with no end after this much, the file is not PGN. */
const MAX_UNBROKEN_BYTES = 16 << 20;
const SOURCE_FILE = /\.(pgn|parquet|pq|epd|fen|csv|tsv|jsonl|ndjson)(\.\w+)?$/i;
const TAG_COLUMNS = 'Site Result WhiteElo BlackElo WhiteTitle BlackTitle TimeControl Termination Variant FEN'.split(
  ' ',
);

export interface SourceFile {
  path: string;
  kind: 'pgn' | 'game-table' | 'positions';
  /** Unknown for a pipe. */
  bytes: number | undefined;
}

const bare = (name: string): string => name.toLowerCase().replaceAll('_', '');

async function kindOf(path: string): Promise<SourceFile['kind']> {
  if (await isParquet(path)) {
    return (await inspectParquet(path)).columns.some(({ name }) => bare(name) === 'movetext')
      ? 'game-table'
      : 'positions';
  }
  if (/\.pgn(\.\w+)?$/i.test(path)) return 'pgn';
  const chunks = readTextBytes(path);
  const [head] = await peek(chunks, 1 << 14).finally(() => chunks.return(undefined));
  return looksLikePgn(head.toString('latin1', 0, 1 << 14)) ? 'pgn' : 'positions';
}

/** The files that a source names: itself, or all that a folder holds of games and positions. */
export async function findSourceFiles(
  path: string,
  log: Log,
  ignored?: (file: string) => boolean,
): Promise<SourceFile[]> {
  const stats = path === STDIN ? undefined : statIfPresent(path);
  if (!stats && path !== STDIN) throw new InputError(`the source ${path} does not exist. Check the path.`);
  if (stats?.isFile()) return [{ path, kind: await kindOf(path), bytes: stats.size }];
  if (!stats?.isDirectory()) return [{ path, kind: 'pgn', bytes: undefined }];
  const { names, warnings } = await listInputs(
    path,
    (name) => SOURCE_FILE.test(name) && basename(name) !== REJECTED_FILE && !ignored?.(join(path, name)),
  );
  for (const warning of warnings) log.warn(warning);
  const files: SourceFile[] = [];
  for (const name of names) files.push(...(await findSourceFiles(join(path, name), log)));
  if (!files.length) throw new InputError(`the folder ${path} holds no PGN, Parquet or position list. Check the path.`);
  return files;
}

function findCut(bytes: Buffer): number | undefined {
  for (let window = 1 << 14; ; window *= 4) {
    const start = findGameStart(bytes.toString('latin1', BATCH_BYTES, BATCH_BYTES + window));
    if (start !== undefined) return BATCH_BYTES + start;
    if (BATCH_BYTES + window >= bytes.length) return undefined;
  }
}

/** Cuts at the first game after each MiB, so batches do not depend on how the bytes arrive. */
async function* pgnBatches(
  path: string,
  onRead: (bytes: number) => void,
  signal: AbortSignal,
): AsyncGenerator<GameBatch> {
  const [head, chunks] = await peek(readTextBytes(path, { onRead, signal }), 1 << 14);
  const opening = head.toString('latin1', 0, 1 << 14);
  if (!looksLikePgn(opening) && FEN_IN_TEXT.test(opening)) {
    throw new InputError(
      `${displayName(path)} holds positions, not PGN. Save it to a file whose name does not end in .pgn.`,
    );
  }
  let held: Buffer[] = [];
  let length = 0;
  let due = BATCH_BYTES + (1 << 14);
  for await (const chunk of chunks) {
    held.push(chunk);
    length += chunk.length;
    while (length >= due) {
      const bytes = Buffer.concat(held);
      const cut = findCut(bytes);
      if (cut === undefined && length > MAX_UNBROKEN_BYTES) {
        throw new InputError(
          `${displayName(path)} runs on for over 16 MiB without a new game; the limit for a game is 1 MiB. Check that it is PGN.`,
        );
      }
      held = [bytes.subarray(cut)];
      length -= cut ?? 0;
      due = cut === undefined ? length + BATCH_BYTES : BATCH_BYTES + (1 << 14);
      if (cut !== undefined) yield bytes.subarray(0, cut);
    }
  }
  if (length) yield Buffer.concat(held);
}

/** Lichess's games as Parquet: tags as columns, and `movetext`. */
async function* tableBatches(
  { path, bytes = 0 }: SourceFile,
  onRead: (bytes: number) => void,
): AsyncGenerator<GameBatch> {
  const { columns, rows } = await inspectParquet(path);
  const found = ['movetext', ...TAG_COLUMNS].flatMap((tag) => {
    const column = columns.find(({ name }) => bare(name) === bare(tag));
    return column ? { tag, name: column.name } : [];
  });
  const asBytes = (cell: unknown): string => Buffer.from(String(cell ?? '')).toString('latin1');
  for await (const batch of readParquet(path, { columns: found.map(({ name }) => name) })) {
    yield must(batch[0]).map((movetext, row) => {
      const tags = new Map([['Event', '']]);
      for (const [column, { tag }] of found.entries())
        if (column && batch[column]?.[row] !== null) tags.set(tag, asBytes(batch[column]?.[row]));
      return { tags, movetext: asBytes(movetext) };
    });
    onRead((bytes * must(batch[0]).length) / rows);
  }
}

export function gameBatches(
  file: SourceFile,
  onRead: (bytes: number) => void,
  signal: AbortSignal,
): AsyncGenerator<GameBatch> {
  return file.kind === 'pgn' ? pgnBatches(file.path, onRead, signal) : tableBatches(file, onRead);
}

export function totalBytes(files: readonly SourceFile[]): number | undefined {
  return files.reduce((sum, { bytes }) => sum + (bytes ?? Number.NaN), 0) || undefined;
}
