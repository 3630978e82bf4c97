// Which game and which player a row is from.

import { hash } from 'node:crypto';
import { withoutClocks } from '../chess/position.js';
import type { Cell } from '../io/table/columns.js';

/** The id of a position that comes without a game. */
export function gameIdOfPosition(fen: string): string {
  return hash('sha256', withoutClocks(fen)).slice(0, 16);
}

/** Equal for names that differ only in case or spacing. Pinned by test vectors, since it decides a player's split. */
export const playerKey = (name: string): string =>
  name.normalize('NFKC').toLowerCase().replace(/\s+/g, ' ').replace(/ ?, ?/g, ', ').trim();

const LICHESS_GAME = /lichess\.org\/(?!analysis|practice|training)([a-z\d]{8})(?:[a-z\d]{4})?(?![\w-])/i;

/** Lichess's id of the game that a link leads to. Puzzles name their games by it. */
export const lichessId = (link: string | undefined): string | undefined => LICHESS_GAME.exec(link ?? '')?.[1];

const COLUMNS = ['site', 'player', 'opponent', 'player_elo', 'opponent_elo', 'start_fen', 'history'] as const;

/** A row, with those of its cells that tell where it is from. */
export interface RowOrigin extends Partial<Record<(typeof COLUMNS)[number], string | undefined>> {
  fen: string;
  split: string;
  game: string;
}

export const isOriginColumn = (name: string): boolean => (COLUMNS as readonly string[]).includes(name.toLowerCase());

export const isPlayerColumn = (name: string): boolean => name.toLowerCase() === 'player';

/** `names` are those of a row's `extras`. */
export function originReader(
  names: readonly string[],
): (row: { fen: string; split: string; game: string; extras: readonly Cell[] }) => RowOrigin {
  const lowerCase = names.map((name) => name.toLowerCase());
  const places = COLUMNS.flatMap((name) => (lowerCase.includes(name) ? { name, at: lowerCase.indexOf(name) } : []));
  return ({ fen, split, game, extras }) => {
    const origin: RowOrigin = { fen, split, game };
    for (const { name, at } of places) origin[name] = String(extras[at] ?? '') || undefined;
    return origin;
  };
}

/** Every id that the row's game goes by. */
export function idsOfRow({ game, site }: Pick<RowOrigin, 'game' | 'site'>): string[] {
  const linked = lichessId(site) ?? lichessId(game);
  return linked && linked !== game ? [game, linked] : [game];
}

/** As `idsOfRow`, but none for a row that came without a game. */
export const namedIdsOfRow = (row: Pick<RowOrigin, 'fen' | 'game' | 'site'>): string[] =>
  idsOfRow(row).filter((id) => id !== gameIdOfPosition(row.fen));
