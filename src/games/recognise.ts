// Finds a game among stored ones, which may have it under another id.

import type { NormalMove } from 'chessops/types';
import { spellMove } from '../chess/moves.js';
import type { TokenGame } from '../dataset/tokens.js';
import { lichessId } from '../splits/identity.js';
import { findStoredGame, type Members, reachesLandmark } from '../splits/members.js';
import { START } from './batch.js';
import { ratingOf } from './filters.js';
import { type Game, gameId, identify } from './game.js';
import { readMainLine } from './movetext.js';

/** A game, as far as it takes to recognise it. */
export type KnownGame = Pick<Game, 'id' | 'isRespelled' | 'tags' | 'start' | 'line'>;

export function gameOfTokens({ moves }: TokenGame): KnownGame {
  const line = readMainLine(moves.join(' '), 0, false);
  return { ...identify(START, line), tags: new Map(), start: START, line };
}

/** Its own id, and the one that releases before 0.3.0 took from its spelling. */
const spelledIds = ({ id, isRespelled, start, line }: KnownGame): string[] =>
  isRespelled ? [id, gameId(start.fen, line.moves)] : [id];

/** The id that those releases gave a copy in UCI. */
function uciId({ start }: KnownGame, moves: readonly NormalMove[]): string {
  const chess = start.chess.clone();
  let text = '';
  for (const move of moves) {
    text += `${spellMove(chess, move, start.chess960)} `;
    chess.play(move);
  }
  return gameId(start.fen, text);
}

/** Every id that stored rows may have for it. Without its `moves`, only those that need no replay. */
export function idsOfGame(game: KnownGame, moves?: readonly NormalMove[]): string[] {
  const linked = lichessId(game.tags.get('Site')) ?? lichessId(game.tags.get('Link'));
  return [...spelledIds(game), ...(moves ? [uciId(game, moves)] : []), ...(linked ? [linked] : [])];
}

/** The stored id and split of a game. Both are unknown if only a landmark shows that it is stored. */
export function recognise(
  members: Members,
  game: KnownGame,
  moves: readonly NormalMove[],
): { id?: string; split?: string } | undefined {
  // There are landmarks wherever an id may be other than the game's own.
  if (!members.landmarks.size) return findStoredGame(members, idsOfGame(game));
  const found = findStoredGame(members, idsOfGame(game, moves));
  if (found) return found;
  const ratings = { white: ratingOf(game.tags, 'White'), black: ratingOf(game.tags, 'Black') };
  return reachesLandmark(members, game.start.chess, moves, ratings) ? {} : undefined;
}
