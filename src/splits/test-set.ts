// What `--exclude` removes: all that a test set would give away.

import type { Chess } from 'chessops/chess';
import type { NormalMove } from 'chessops/types';
import { findPly, parseMove } from '../chess/moves.js';
import { movesIn } from '../chess/played-game.js';
import { parsePosition, START_FEN } from '../chess/position.js';
import { keyOfChess, positionKey } from '../chess/position-key.js';
import { hasNumber, type Numbers } from '../io/number-set.js';
import { idsOfRow, type RowOrigin } from './row-origin.js';
import { findStoredGame, isPastOpening, type StoredGames } from './stored-games.js';

/** Plain data, so that threads can read it. */
export interface TestSet extends StoredGames {
  /** The `positionKey` of each of its positions. */
  positions: Numbers;
}

export type Excluded = 'position' | 'game' | 'history';

const givesAway = ({ positions }: TestSet, chess: Chess): boolean =>
  isPastOpening(chess) && hasNumber(positions, keyOfChess(chess));

/** The first ply at which a game shows a position of the test set, its opening aside. Infinity if it shows none. */
export const firstGivenAway = (testSet: TestSet, start: Chess, moves: readonly NormalMove[]): number =>
  findPly(start, moves, (chess) => givesAway(testSet, chess));

function historyGivesAway(testSet: TestSet, { history, start_fen = START_FEN }: RowOrigin): boolean {
  // Chess960's rules accept the standard start too.
  const start = parsePosition(start_fen, true);
  if (!start.ok) return false;
  const { chess } = start.value;
  for (const text of movesIn(history)) {
    if (givesAway(testSet, chess)) return true;
    const move = parseMove(chess, text);
    if (!move) break;
    chess.play(move);
  }
  return false;
}

/** Why a stored row must go, if it must. */
export function whyExcluded(testSet: TestSet, row: RowOrigin): Excluded | undefined {
  if (hasNumber(testSet.positions, positionKey(row.fen))) return 'position';
  if (testSet.games.size && findStoredGame(testSet, idsOfRow(row))) return 'game';
  return row.history && historyGivesAway(testSet, row) ? 'history' : undefined;
}
