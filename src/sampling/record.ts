// What a plan records of how it was sampled. Nothing in it depends on the machine, so equal commands give equal bytes.

import { recordFiles } from '../games/input-records.js';
import type { Holdout, InputRecord } from '../splits/holdout.js';
import type { Sampling } from '../store/provenance.js';
import type { PlanOptions, Source } from './options.js';

/** `--max-games` promises a quick look, which hashing the whole of a large file would spoil. */
const MOST_HASHED_UNREAD_BYTES = 1e9;

type Settings = Sampling['filters'];

const withoutUnset = (settings: Record<string, Settings[string] | false | undefined>): Settings =>
  Object.fromEntries(
    Object.entries(settings).flatMap(([key, value]) => (value === undefined || value === false ? [] : [[key, value]])),
  );

export async function recordSources(
  options: PlanOptions,
  sources: readonly Source[],
  isCutShort: boolean,
  signal: AbortSignal,
): Promise<InputRecord[]> {
  const records: InputRecord[] = [];
  for (const given of options.sources) {
    const files = sources.filter((source) => source.given === given);
    for (const record of await recordFiles(given.path, files, signal, isCutShort ? MOST_HASHED_UNREAD_BYTES : Infinity))
      records.push({ ...record, category: given.category });
  }
  return records;
}

export function recordSettings(
  { picking, quotas, maxGames }: PlanOptions,
  holdout: Holdout,
): Omit<Sampling, 'sources'> {
  const { filters } = picking;
  const { splits, split_seed, split_by, excluded } = holdout;
  return {
    filters: withoutUnset({
      min_elo: filters.minElo,
      max_elo: filters.maxElo,
      speeds: filters.speeds,
      terminations: filters.terminations,
      min_game_plies: filters.minGamePlies,
      max_game_plies: filters.maxGamePlies,
      no_bots: filters.bots === false,
      no_setup: filters.setup === false,
      player: filters.players,
      max_games: maxGames,
      min_ply: picking.minPly || undefined,
      max_ply: picking.maxPly === Infinity ? undefined : picking.maxPly,
      min_clock: picking.minClock,
    }),
    quotas: withoutUnset({
      rows: quotas.rows,
      per_game: quotas.perGame === Infinity ? 'all' : quotas.perGame,
      phases: quotas.phases,
      shares: quotas.categories && Array.from(quotas.categories, ([category, share]) => `${category}=${share}`),
      rating_bands: quotas.bandWidth,
      keep_duplicates: picking.keepDuplicates,
    }),
    seed: picking.seed,
    splits,
    split_seed,
    split_by,
    excluded,
  };
}
