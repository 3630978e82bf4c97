// Reads the games of a token folder.

import { createReadStream } from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { InputError } from '../errors.js';
import { readLines } from '../io/text/text-file.js';
import { parseJson } from '../text.js';
import { type TokensManifest, VOCABULARY_FILE } from './manifest.js';
import { damagedFiles } from './open.js';

export interface TokenGame {
  id: string;
  split: string;
  /** In UCI. */
  moves: string[];
  /** Those whose split it is. Only a folder that is split by player names any. */
  players: string[];
}

async function* linesOf(path: string): AsyncGenerator<string> {
  for await (const lines of readLines(path, createReadStream(path))) yield* lines;
}

async function readRange(path: string, start: number, end: number): Promise<Buffer> {
  const file = await open(path);
  try {
    if (!(start <= end && end <= (await file.stat()).size))
      throw new InputError(`${path} does not fit the other files of its split. Make the folder again.`);
    return (await file.read(Buffer.alloc(end - start), 0, end - start, start)).buffer;
  } finally {
    await file.close();
  }
}

/** Split by split. The files must be known to be sound. */
export async function* readTokenGames(folder: string, manifest: TokensManifest): AsyncGenerator<TokenGame[]> {
  const vocabularyPath = join(folder, VOCABULARY_FILE);
  const vocabulary = z.array(z.string()).safeParse(parseJson(await readFile(vocabularyPath, 'utf8'))).data;
  if (!vocabulary) throw new InputError(`${vocabularyPath} is not a list of tokens. Make the folder again.`);
  for (const split of Object.keys(manifest.splits)) {
    const path = (ending: string): string => join(folder, `${split}.${ending}`);
    const hasPlayers = manifest.files.some(({ file }) => file === `${split}.players.txt`);
    const players = hasPlayers ? linesOf(path('players.txt')) : undefined;
    let first = 0;
    for await (const ids of readLines(path('ids.txt'), createReadStream(path('ids.txt')))) {
      const offsets = await readRange(path('offsets.bin'), 8 * first, 8 * (first + ids.length + 1));
      const byteOf = (game: number): number => 2 * Number(offsets.readBigUInt64LE(8 * game));
      const tokens = await readRange(path('bin'), byteOf(0), byteOf(ids.length));
      const games: TokenGame[] = [];
      for (const [game, id] of ids.entries()) {
        const text = tokens.toString('utf16le', byteOf(game) - byteOf(0), byteOf(game + 1) - byteOf(0));
        const moves = Array.from(text.slice(1, -1), (token) => vocabulary[token.charCodeAt(0)] ?? '');
        const names: string = (await players?.next())?.value ?? '';
        games.push({ id, split, moves, players: names.split('\t').filter(Boolean) });
      }
      first += ids.length;
      yield games;
    }
    await players?.return(undefined);
  }
}

export async function refuseDamagedTokens(
  folder: string,
  manifest: TokensManifest,
  signal: AbortSignal,
): Promise<void> {
  const [damage] = await damagedFiles(folder, manifest, signal);
  if (damage) throw new InputError(`${join(folder, damage[0])} ${damage[1]}. Make the folder again.`);
}
