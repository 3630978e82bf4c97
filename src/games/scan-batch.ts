// A thread's side of a scan: what became of each game of one batch.

import { type GameBatch, readGames } from './batch.js';
import { type Explanation, explain, type UnreadTag, unreadTagsOf } from './explain.js';
import type { GameFilters } from './filters.js';
import type { Game } from './game.js';

/** A kept game's id, and what came of it. */
export interface Kept<Product> {
  id: string;
  product: Product;
}

export interface ScannedBatch<Product> {
  /** Each game in turn, or the reason that it was left out. */
  games: ((Kept<Product> & { line: number; unreadTags?: UnreadTag[] }) | string)[];
  /** Of the first game for each reason. */
  explanations: Map<string, Explanation>;
  /** What to add to the lines of the next batch. */
  lines: number;
}

export type GameScanApi<Settings, Product> = {
  scan(batch: GameBatch, settings: Settings): ScannedBatch<Product>;
};

/** `use` gets each game that passes the filters, and may still give a reason to leave it out. */
export function scanBatch<Product>(
  batch: GameBatch,
  filters: GameFilters,
  wantsClocks: boolean,
  use: (game: Game) => Kept<Product> | string,
): ScannedBatch<Product> {
  const games: ScannedBatch<Product>['games'] = [];
  const explanations = new Map<string, Explanation>();
  const reader = readGames(batch, filters, wantsClocks);
  for (;;) {
    const { done, value: game } = reader.next();
    if (done) return { games, explanations, lines: game };
    const outcome = 'reason' in game ? game.reason : use(game);
    if (typeof outcome === 'string') {
      games.push(outcome);
      if (!explanations.has(outcome)) explanations.set(outcome, explain({ ...game, reason: outcome }));
    } else if ('id' in game) {
      const [unreadTags, kept] = [
        unreadTagsOf(game),
        { id: outcome.id, product: outcome.product, line: game.place.line },
      ];
      games.push(unreadTags.length ? { ...kept, unreadTags } : kept);
    }
  }
}
