// Decides the split of every game, player and row that does not come with one.

import { hash } from 'node:crypto';
import { compareSplits } from './names.js';
import { playerKey } from './row-origin.js';
import { type StoredGames, storedSplitOfPlayer } from './stored-games.js';

export interface Splitting {
  /** Relative sizes of train, validation and test. */
  splits: number[];
  split_seed: number;
}

export const SPLIT_UNITS = ['game', 'player'] as const;

export interface SplitRule extends Splitting {
  split_by: (typeof SPLIT_UNITS)[number];
}

export const SPLIT_FLAGS = ['--splits', '--split-seed'];

export const DEFAULT_SPLITTING: Splitting = { splits: [96, 2, 2], split_seed: 0 };

/** Pinned by test vectors: a change would move games between the splits of released datasets. */
export function splitOfGame(gameId: string, { splits, split_seed }: Splitting): string {
  const fraction = Number.parseInt(hash('sha256', `${split_seed}:${gameId}`).slice(0, 12), 16) / 2 ** 48;
  const [train = 0, validation = 0, test = 0] = splits;
  const point = fraction * (train + validation + test);
  return point < train ? 'train' : point < train + validation ? 'validation' : 'test';
}

interface Assignment {
  split: string;
  /** For each player, whether their moves belong to that split. */
  owners: boolean[];
}

/**
 * Split by player, a game goes to the later of its players' splits, so no training game has a held-out player.
 * Undefined if neither is named. A player who is among the `stored` keeps that split.
 */
export function assignGame(
  rule: SplitRule,
  id: string,
  players: readonly (string | undefined)[],
  stored?: StoredGames,
): Assignment | undefined {
  if (rule.split_by === 'game') return { split: splitOfGame(id, rule), owners: [true, true] };
  const splits = players.map(
    (name) => name && ((stored && storedSplitOfPlayer(stored, name)) ?? splitOfGame(`player:${playerKey(name)}`, rule)),
  );
  const split = splits
    .flatMap((one) => one || [])
    .sort(compareSplits)
    .at(-1);
  return split === undefined ? undefined : { split, owners: splits.map((one) => one === split) };
}

/** Undefined if the game belongs to the opponent's split. A row without a player, as from self-play, goes by its game. */
export function assignRow(
  rule: SplitRule,
  { game, player, opponent }: { game: string; player?: string | undefined; opponent?: string | undefined },
): string | undefined {
  const assigned = assignGame(rule, game, [player, opponent]);
  if (!assigned) return splitOfGame(game, rule);
  return assigned.owners[0] ? assigned.split : undefined;
}
