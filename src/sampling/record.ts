// What a plan records of how it was sampled. Nothing in it depends on the machine, so equal commands give equal bytes.

import { type JobContext, withProgress } from '../context.js';
import { recordFiles } from '../games/input-records.js';
import type { Holdout, InputRecord } from '../splits/holdout.js';
import type { Sampling } from '../store/provenance.js';
import type { PlanOptions, PlanSource } from './options.js';

/** `--max-games` promises a quick look, which hashing the whole of a large file would spoil. */
const MOST_HASHED_UNREAD_BYTES = 1e9;

type Flags = Sampling['filters'];

const withoutUnset = (flags: Record<string, Flags[string] | false | undefined>): Flags =>
  Object.fromEntries(
    Object.entries(flags).flatMap(([name, value]) => (value === undefined || value === false ? [] : [[name, value]])),
  );

export function recordOptions(options: PlanOptions, holdout: Holdout): Omit<Sampling, 'sources'> {
  const { filters, maxPly, perGame, shares, seed } = options;
  const { splits, split_seed, split_by, excluded } = holdout;
  const filterFlags = withoutUnset({
    min_elo: filters.minElo,
    max_elo: filters.maxElo,
    speeds: filters.speeds,
    terminations: filters.terminations,
    min_game_plies: filters.minGamePlies,
    max_game_plies: filters.maxGamePlies,
    no_bots: filters.bots === false,
    no_setup: filters.setup === false,
    player: filters.players,
    max_games: options.maxGames,
    min_ply: options.minPly || undefined,
    max_ply: maxPly === Infinity ? undefined : maxPly,
    min_clock: options.minClock,
  });
  const quotas = withoutUnset({
    rows: options.rows,
    per_game: perGame === Infinity ? 'all' : perGame,
    phases: options.phases,
    shares: shares && Array.from(shares, ([category, share]) => `${category}=${share}`),
    rating_bands: options.ratingBands,
    keep_duplicates: options.keepDuplicates,
  });
  return { filters: filterFlags, quotas, seed, splits, split_seed, split_by, excluded };
}

export function recordSources(sources: PlanSource[], isCutShort: boolean, context: JobContext): Promise<InputRecord[]> {
  const mostBytes = isCutShort ? MOST_HASHED_UNREAD_BYTES : Infinity;
  return withProgress(context, { title: 'Hashing sources', unit: 'bytes', total: undefined }, async () => {
    const records: InputRecord[] = [];
    for (const given of new Set(sources.map((source) => source.given))) {
      const files = sources.filter((source) => source.given === given);
      for (const record of await recordFiles(given.path, files, context.signal, mostBytes))
        records.push({ ...record, category: given.category });
    }
    return records;
  });
}
