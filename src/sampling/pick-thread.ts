import { readGames } from '../games/game.js';
import type { ScanApi } from '../games/scan.js';
import { serve } from '../io/thread.js';
import type { Candidate } from './candidate.js';
import { type PickSettings, pickPositions } from './pick.js';

serve({
  scan: (batch, settings) =>
    Array.from(readGames(batch, settings.filters, settings.minClock !== undefined), (game) => {
      if (typeof game === 'string') return game;
      const product = pickPositions(game, settings);
      return typeof product === 'string' ? product : { id: game.id, product };
    }),
} satisfies ScanApi<PickSettings, Candidate[]>);
