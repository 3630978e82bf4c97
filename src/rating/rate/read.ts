// Reads the games that `rate` is to rate. All are read first, so that a bad file shows before hours of searching.

import type { JobContext } from '../../context.js';
import { InputError } from '../../errors.js';
import type { GameReport } from '../../games/explain.js';
import { GameScan } from '../../games/scan.js';
import { findGameFiles } from '../../games/sources.js';
import { plural } from '../../text.js';
import type { GameToRate, Wanted } from './thread.js';

/** They are held in memory, and take most of a day on two cores. */
const MAX_GAMES = 100_000;
/** Each takes about 5 kB of the result. */
const MAX_PLAYERS = 10_000;

/** In place of the advice that `plan` gives, which names flags that `rate` lacks. */
const ADVICE: Record<string, string> = {
  chess960: 'Only standard chess can be rated.',
  variant: 'Only standard chess can be rated.',
};

export async function readGamesToRate(
  paths: string[],
  wanted: Wanted,
  options: { workers?: number | undefined; maxGames?: number | undefined },
  context: JobContext,
): Promise<{ games: GameToRate[]; report: GameReport }> {
  const files = await findGameFiles(paths, context.log);
  const scan = await GameScan.start<Wanted, GameToRate>('rating/rate/thread.js', options, context);
  const games: GameToRate[] = [];
  const players = new Set<unknown>();
  function take(kept: GameToRate[]): void {
    for (const game of kept) {
      games.push(game);
      for (const side of game.sides) players.add(side.person ?? side);
    }
    if (games.length <= MAX_GAMES && players.size <= MAX_PLAYERS) return;
    const limit = games.length > MAX_GAMES ? plural(MAX_GAMES, 'game') : plural(MAX_PLAYERS, 'player');
    throw new InputError(`the sources have over ${limit}, which is the limit for rating. Add --player or --max-games.`);
  }
  try {
    await scan.runFiles(files, wanted, take);
    const copies = new Set<number>();
    const report = await scan.result((game) => copies.add(game));
    for (const [reason, example] of Object.entries(report.rejected_examples))
      example.advice = ADVICE[reason] ?? example.advice;
    return { games: games.filter((_, at) => !copies.has(at)), report };
  } finally {
    await scan.close();
  }
}
