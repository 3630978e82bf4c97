// Reads the arguments of the commands that a GUI sends.

import type { Color } from 'chessops/types';
import { UCI_MOVE } from '../chess/moves.js';
import { PlayedGame } from '../chess/played-game.js';
import { parsePosition, START_FEN } from '../chess/position.js';
import { fail, type Result } from '../errors.js';

export function parsePositionCommand(words: readonly string[], chess960: boolean): Result<PlayedGame> {
  const end = words.includes('moves') ? words.indexOf('moves') : words.length;
  const [kind] = words;
  if (kind !== 'startpos' && kind !== 'fen') return fail('it has neither startpos nor fen');
  const start = parsePosition(kind === 'fen' ? words.slice(1, end).join(' ') : START_FEN, chess960);
  if (!start.ok) return fail(start.reason.replace('add --chess960', 'set UCI_Chess960'));
  return PlayedGame.from(start.value).replay(words.slice(end + 1));
}

export interface Go {
  /** Each holds the answer back: the first until `stop`, and the second also until `ponderhit`. */
  infinite: boolean;
  ponder: boolean;
  searchMoves: string[];
  moveTimeMs: number | undefined;
  clockMs: Record<Color, number | undefined>;
}

/** Limits of depth and nodes are met by any answer, since there is no search. */
export function parseGo(words: readonly string[]): Go {
  function numberAfter(word: string): number | undefined {
    const number = words.includes(word) ? Number(words[words.indexOf(word) + 1]) : Number.NaN;
    return Number.isFinite(number) ? number : undefined;
  }
  const listed = words.includes('searchmoves') ? words.slice(words.indexOf('searchmoves')) : [];
  return {
    infinite: words.includes('infinite'),
    ponder: words.includes('ponder'),
    searchMoves: listed.filter((word) => UCI_MOVE.test(word)),
    moveTimeMs: numberAfter('movetime'),
    clockMs: { white: numberAfter('wtime'), black: numberAfter('btime') },
  };
}

export function parseSetOption(words: readonly string[]): { name: string; value: string } {
  const end = words.includes('value') ? words.indexOf('value') : words.length;
  return { name: words.slice(words.indexOf('name') + 1, end).join(' '), value: words.slice(end + 1).join(' ') };
}
