import { parseSquare } from 'chessops/util';
import { trustedPosition } from '../../src/chess/position.js';

export const AWKWARD = [
  'r3k2r/1P4P1/8/8/8/8/1p4p1/R3K2R w KQkq - 0 1',
  'r3k2r/1P4P1/8/8/8/8/1p4p1/R3K2R b KQkq - 0 1',
  // Rooks that move as a castling king does, and one that moves as a promoting pawn does.
  '4r3/1R6/7k/8/8/K7/6r1/4R3 w - - 0 1',
  '4r3/1R6/7k/8/8/K7/6r1/4R3 b - - 0 1',
  '4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 1',
];

/** The way back, as the manual describes it. */
export function moveOf(name, token, fen, chess960 = false) {
  const mirrors = ['lc0', 'maia2', 'fastelo'].includes(name) && fen.includes(' b ');
  const uci = mirrors ? token.replace(/\d/g, (rank) => 9 - rank) : token;
  const { role } = trustedPosition(fen, chess960).chess.board.get(parseSquare(uci.slice(0, 2)));
  if (name !== 'lc0') return uci;
  if (role === 'pawn' && /[18]$/.test(uci)) return `${uci}n`;
  return role === 'king' && !chess960 ? uci.replace(/^e(.)h/, 'e$1g').replace(/^e(.)a/, 'e$1c') : uci;
}
