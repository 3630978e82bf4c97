import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Splitting, STANDARD_SPLITS } from '../../chess/splits.js';
import { type JobContext, withProgress } from '../../context.js';
import { writeNewFolder } from '../../dataset/derive.js';
import { InputError, must } from '../../errors.js';
import { type GameCounts, GameScan, scanWorkers } from '../../games/scan.js';
import { findSourceFiles, gameBatches, type SourceFile, totalBytes } from '../../games/sources.js';
import { Vocabulary } from '../../players/vocabulary.js';
import type { LockedFolder } from '../../store/folder.js';
import { MANIFEST_FILE } from '../../store/manifest.js';
import { formatCount } from '../../text.js';
import {
  type FileRecord,
  manifestHead,
  type TrainingManifest,
  writeListed,
  writeVocabulary,
} from '../vocabulary-file.js';
import { type SpooledGame, TokenSpool } from './spool.js';
import type { GamePlace, TokenSettings } from './thread.js';

export interface TokenizeOptions extends TokenSettings {
  output: string;
  sources: string[];
  maxGames: number | undefined;
  workers: number | undefined;
}

export interface TokenSummary extends GameCounts {
  tokens: number;
  splits: Record<string, { games: number; tokens: number }>;
}

interface TokenManifest extends TrainingManifest, TokenSummary {
  sources: { file: string; bytes: number | undefined }[];
  filters: Record<string, unknown>;
  splitting: Splitting;
  files: FileRecord[];
}

type Spools = Map<string, TokenSpool>;

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

async function gameFiles(paths: string[], { log }: JobContext): Promise<SourceFile[]> {
  const files: SourceFile[] = [];
  for (const path of paths) {
    const found = await findSourceFiles(path, () => false);
    if (found.every(({ kind }) => kind === 'positions'))
      throw new InputError(`${path} holds positions, not games. Give PGN, or Lichess games as Parquet.`);
    for (const file of found) {
      if (file.kind === 'positions') log.warn(`${file.path} holds positions, not games, and is left out.`);
      else files.push(file);
    }
  }
  return files;
}

async function spoolGames(
  files: SourceFile[],
  scan: GameScan<TokenSettings, GamePlace>,
  { filters, splitting }: TokenSettings,
  spools: Spools,
  { log, signal }: JobContext,
): Promise<number> {
  let passed = 0;
  const take = (scanned: { id: string; product: GamePlace }[]): void => {
    const games = scanned.map(({ id: tokens, product: { game, split } }): SpooledGame & { split: string } => {
      return { number: passed++, id: game, tokens, split };
    });
    for (const [split, spool] of spools) spool.add(games.filter((game) => game.split === split));
  };
  await withProgress(log, { title: 'Reading', unit: 'bytes', total: totalBytes(files) }, async (progress) => {
    let done = 0;
    const onRead = (bytes: number): void => {
      done += bytes;
      progress.update(done, `${formatCount(scan.gamesRead)} games`);
    };
    for (const file of files)
      if (!scan.isFull) await scan.run(gameBatches(file, onRead), () => ({ filters, splitting }), take, signal);
  });
  return passed;
}

async function writeSplits(
  locked: LockedFolder,
  spools: Spools,
  { log, signal }: JobContext,
): Promise<Pick<TokenManifest, 'splits' | 'files'>> {
  const splits: TokenSummary['splits'] = {};
  const files: FileRecord[] = [];
  await withProgress(log, { title: 'Writing tokens', unit: 'bytes', total: undefined }, async (progress) => {
    let done = 0;
    async function* watched(chunks: Iterable<Buffer>): AsyncGenerator<Buffer> {
      for (const chunk of chunks) {
        signal.throwIfAborted();
        yield chunk;
        done += chunk.length;
        progress.update(done);
      }
    }
    for (const [split, spool] of spools) {
      const contents = { bin: spool.tokenBytes(), 'offsets.bin': spool.offsetBytes(), 'ids.txt': spool.idLines() };
      // `numpy.memmap` cannot open an empty file. An attempt that was cut short may have left one of this name.
      const { isEmpty } = spool;
      for (const [ending, chunks] of Object.entries(contents)) {
        if (isEmpty) await rm(join(locked.folder, `${split}.${ending}`), { force: true });
        else files.push(await writeListed(locked, `${split}.${ending}`, watched(chunks)));
      }
      if (!isEmpty) splits[split] = { games: must(files.at(-2)).bytes / 8 - 1, tokens: must(files.at(-3)).bytes / 2 };
    }
  });
  return { splits, files };
}

/** Writes whole games as move tokens. It writes nothing if no game qualifies, or if a source is damaged. */
export async function tokenizeGames(order: TokenizeOptions, outer: JobContext): Promise<TokenSummary> {
  const sources = await gameFiles(order.sources, outer);
  const workers = await scanWorkers(order.workers);
  return writeNewFolder(order.output, MANIFEST_FILE, outer, async (locked, context) => {
    const scan = new GameScan<TokenSettings, GamePlace>('jobs/tokenize/thread.js', workers, order.maxGames ?? Infinity);
    let duplicateBits = new Uint8Array();
    const isKept = (game: number): boolean => !(must(duplicateBits[game >>> 3]) & (1 << (game % 8)));
    const spools: Spools = new Map(STANDARD_SPLITS.map((split) => [split, new TokenSpool(locked.work, isKept)]));
    try {
      duplicateBits = new Uint8Array(Math.ceil((await spoolGames(sources, scan, order, spools, context)) / 8));
      const counts = await scan.finish(context.signal, (game) => {
        duplicateBits[game >>> 3] = must(duplicateBits[game >>> 3]) | (1 << (game % 8));
      });
      if (!counts.games_kept) return { ...counts, tokens: 0, splits: {} };
      const { splits, files } = await writeSplits(locked, spools, context);
      const summary = {
        ...counts,
        tokens: Object.values(splits).reduce((sum, split) => sum + split.tokens, 0),
        splits,
      };
      const vocabulary = new Vocabulary('philidor');
      const filters = Object.entries({ ...order.filters, maxGames: order.maxGames });
      const manifest: TokenManifest = {
        ...manifestHead('tokens', vocabulary),
        sources: sources.map(({ path, bytes }) => ({ file: basename(path), bytes })),
        filters: Object.fromEntries(filters.map(([name, value]) => [snakeCase(name), value])),
        splitting: order.splitting,
        ...summary,
        files: [...files, await writeVocabulary(locked, vocabulary)],
      };
      await writeListed(locked, MANIFEST_FILE, `${JSON.stringify(manifest, null, 2)}\n`);
      return summary;
    } finally {
      for (const spool of spools.values()) spool.close();
      await scan.close();
    }
  });
}
