// The board, on which a move is made by dragging or by two taps.

import { Chessground } from '@lichess-org/chessground';
import type { Key } from '@lichess-org/chessground/types';
import { ask, byId, squaresOf } from '../../../page/dom.js';
import type { GameView } from '../series.js';

const board = Chessground(byId('board'), {
  movable: { free: false, rookCastle: false },
  premovable: { enabled: false },
});

/** `onMove` gets nothing if a promotion is cancelled. */
export function showBoard(game: GameView | undefined, onMove: (uci: string | undefined) => void): void {
  const { fen = 'start', color = 'white', isCheck = false, lastMove, legalMoves = [] } = game ?? {};
  const dests = new Map<Key, Key[]>();
  for (const [from, to] of legalMoves.map(squaresOf)) dests.set(from, [...(dests.get(from) ?? []), to]);
  async function after(from: Key, to: Key): Promise<void> {
    if (legalMoves.includes(from + to)) return onMove(from + to);
    const piece = await ask('promotion');
    onMove(piece ? from + to + piece : undefined);
  }
  board.set({
    fen,
    orientation: color,
    turnColor: fen.includes(' b ') ? 'black' : 'white',
    check: isCheck,
    lastMove: lastMove ? squaresOf(lastMove) : undefined,
    movable: {
      color: legalMoves.length ? color : undefined,
      dests,
      events: { after: (from, to) => void after(from, to) },
    },
  });
  // The board may have moved on the page, and taps are placed by where it was.
  board.state.dom.bounds.clear();
}
