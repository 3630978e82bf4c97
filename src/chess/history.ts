// The game behind a row, from the `history` and `start_fen` that `plan --history` writes.

import { fail, ok, type Result } from '../errors.js';
import { PlayedGame } from './played-game.js';
import { parsePosition, START_FEN, withoutClocks } from './position.js';

/** A list, or in a text file the moves with spaces or punctuation between them. */
export const movesIn = (cell: unknown): string[] => String(cell ?? '').match(/[^\s,;"'[\]]+/g) ?? [];

export function gameOfRow(fen: string, history: unknown, startFen: unknown, chess960: boolean): Result<PlayedGame> {
  const position = parsePosition(fen, chess960);
  if (!position.ok) return position;
  const moves = movesIn(history);
  if (!moves.length) return ok(PlayedGame.from(position.value));
  const start = parsePosition(String(startFen || START_FEN), chess960);
  if (!start.ok) return fail(`in start_fen, ${start.reason}`);
  const game = PlayedGame.from(start.value).replay(moves);
  if (!game.ok) return fail(`in history, ${game.reason}`);
  const isSame = withoutClocks(game.value.position.fen) === withoutClocks(position.value.fen);
  return isSame ? game : fail('its history does not lead to its fen');
}
