// Reads all the games that are to be rated, so that a bad file shows before hours of searching.

import { type JobContext, withProgress } from '../../context.js';
import { InputError } from '../../errors.js';
import type { GameFilters } from '../../games/filters.js';
import { isWantedPlayer } from '../../games/players.js';
import type { GameReport } from '../../games/report.js';
import { GameScan, scanWorkers } from '../../games/scan.js';
import { findGameFiles, totalBytes } from '../../games/sources.js';
import { compiledUrl } from '../../io/package.js';
import { playerKey } from '../../splits/identity.js';
import { plural } from '../../text.js';
import type { GameToRate } from './thread.js';

/** They are held in memory, and take most of a day on two cores. */
const MAX_GAMES = 100_000;
/** Each takes about 5 kB of the result. */
const MAX_PLAYERS = 10_000;

/** In place of the advice that `plan` gives, which names flags that `rate` lacks. */
const ADVICE: Record<string, string> = {
  chess960: 'Only standard chess can be rated.',
  variant: 'Only standard chess can be rated.',
  unnamed: 'Name the players in the White and Black tags.',
};

export interface RatedGames {
  filters: GameFilters;
  maxGames?: number | undefined;
  workers?: number | undefined;
}

export async function readGamesToRate(
  paths: string[],
  { filters, maxGames = Infinity, workers }: RatedGames,
  context: JobContext,
): Promise<{ games: GameToRate[]; report: GameReport }> {
  const files = await findGameFiles(paths, context.log);
  const scan = new GameScan<GameFilters, GameToRate>(
    compiledUrl('rating/rate/thread.js'),
    await scanWorkers(workers),
    maxGames,
  );
  const games: GameToRate[] = [];
  const players = new Set<string>();
  function take(kept: { product: GameToRate }[]): void {
    for (const { product } of kept) {
      games.push(product);
      for (const name of Object.values(product.names))
        if (name && isWantedPlayer(name, filters.players)) players.add(playerKey(name));
    }
    if (games.length <= MAX_GAMES && players.size <= MAX_PLAYERS) return;
    const limit = games.length > MAX_GAMES ? plural(MAX_GAMES, 'game') : plural(MAX_PLAYERS, 'player');
    throw new InputError(`the sources have over ${limit}, which is the limit for rating. Add --player or --max-games.`);
  }
  try {
    await withProgress(context, { title: 'Reading', unit: 'bytes', total: totalBytes(files) }, async (progress) => {
      for (const file of files) await scan.runFile(file, () => filters, take, progress, context.signal);
    });
    const copies = new Set<number>();
    const report = await scan.result(context, (game) => copies.add(game));
    for (const [reason, example] of Object.entries(report.rejected_examples))
      example.advice = ADVICE[reason] ?? example.advice;
    return { games: games.filter((_, at) => !copies.has(at)), report };
  } finally {
    await scan.close();
  }
}
