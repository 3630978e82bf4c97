// Finds a game among stored ones, which may have it under another id. Releases before 0.3.0 took the id from the moves as
// the source spelled them. Such games must still be found, or a held-out game could come back in another split.

import type { NormalMove } from 'chessops/types';
import { spellMove } from '../chess/moves.js';
import { lichessId } from '../splits/row-origin.js';
import { findStoredGame, reachesStoredPosition, type StoredGames } from '../splits/stored-games.js';
import type { TokenGame } from '../store/token-games.js';
import { START } from './batch.js';
import { ratingsOf } from './filters.js';
import { type Game, gameId, identify } from './game.js';
import { readMainLine } from './movetext.js';

/** A game, as far as it takes to recognise it. */
export type KnownGame = Pick<Game, 'id' | 'isRespelled' | 'tags' | 'start' | 'line'>;

export function gameOfTokens({ moves }: TokenGame): KnownGame {
  const line = readMainLine(moves.join(' '), 0, false);
  return { ...identify(START, line), tags: new Map(), start: START, line };
}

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
  const { id, isRespelled, tags, start, line } = game;
  const linked = lichessId(tags.get('Site')) ?? lichessId(tags.get('Link'));
  return [id, isRespelled && gameId(start.fen, line.moves), moves && uciId(game, moves), linked].flatMap(
    (one) => one || [],
  );
}

/** The stored id and split of a game. Both are unknown if it is found only by reaching a stored game's last position. */
export function recognise(
  stored: StoredGames,
  game: KnownGame,
  moves: readonly NormalMove[],
): { id?: string; split?: string } | undefined {
  // Last positions are noted only for stored games whose ids may differ. Without any, no replay is needed.
  if (!stored.lastPositions.size) return findStoredGame(stored, idsOfGame(game));
  const found = findStoredGame(stored, idsOfGame(game, moves));
  if (found) return found;
  return reachesStoredPosition(stored, game.start.chess, moves, ratingsOf(game.tags)) ? {} : undefined;
}
