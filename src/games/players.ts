// The names of a game's players.

import type { Color } from 'chessops/types';
import { playerKey } from '../splits/row-origin.js';
import { type Tags, unescapedTag } from './tags.js';

export function playerOf(tags: Tags, color: Color): string | undefined {
  return unescapedTag(tags, color === 'white' ? 'White' : 'Black');
}

/** White and Black. */
export const playersOf = (tags: Tags): (string | undefined)[] => [playerOf(tags, 'white'), playerOf(tags, 'black')];

/** `wanted` are keys. Without them, anyone is wanted, named or not. */
export function isWantedPlayer(name: string | undefined, wanted: readonly string[] | undefined): boolean {
  return !wanted || (name !== undefined && wanted.includes(playerKey(name)));
}
