import { PlayedGame } from '../../src/chess/played-game.js';
import { parsePosition, START_FEN } from '../../src/chess/position.js';

/** `moves` is a list, or one text with spaces. */
export function played(moves = [], fen = START_FEN, chess960 = false) {
  const texts = typeof moves === 'string' ? moves.split(' ') : moves;
  const game = PlayedGame.from(parsePosition(fen, chess960).value).replay(texts);
  if (!game.ok) throw new Error(game.reason);
  return game.value;
}
