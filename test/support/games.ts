import { spellMove } from '../../src/chess/moves.js';
import { readGames } from '../../src/games/batch.js';
import { ratingOf } from '../../src/games/filters.js';
import { playMainLine } from '../../src/games/game.js';

export const gamesOf = (input, filters = {}) => [
  ...readGames(typeof input === 'string' ? Buffer.from(input) : input, filters, false),
];

/** A game's moves in UCI, or the reason that it is left out. */
export function movesOf(game) {
  const moves = [];
  if (game.reason) return game.reason;
  return playMainLine(game, (chess, move) => moves.push(spellMove(chess, move, false)))
    ? moves.join(' ')
    : 'illegal_move';
}

/** All that a game gives its rows, or the reason that it is left out. */
export function outcomeOf(game) {
  const moves = movesOf(game);
  if (!/\d/.test(moves) || game.reason) return moves;
  return {
    id: game.id,
    fen: game.start.fen,
    moves,
    ratings: ['White', 'Black'].map((color) => ratingOf(game.tags, color)),
  };
}
