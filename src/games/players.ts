// The names of a game's players.

import type { Color } from 'chessops/types';
import { type Tags, tagValue } from './tags.js';

export function playerOf(tags: Tags, color: Color): string | undefined {
  return tagValue(tags, color === 'white' ? 'White' : 'Black')?.replace(/\\(["\\])/g, '$1');
}

/** Equal for names that differ only in case or spacing. A player's split follows from it, so it must never change. */
export const playerKey = (name: string): string => name.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').trim();

/** `wanted` are keys. Without them, anyone is wanted, named or not. */
export function isWantedPlayer(name: string | undefined, wanted: readonly string[] | undefined): boolean {
  return !wanted || (name !== undefined && wanted.includes(playerKey(name)));
}
