import { Chess } from 'chessops/chess';
import { parseFen } from 'chessops/fen';
import { flipVertical, transformSetup } from 'chessops/transform';
import { makePositionFen } from '../../src/chess/position.js';

/** The same position with the colours swapped, worked out on the board and not on the text. */
export function flipped(fen) {
  const setup = transformSetup(parseFen(fen).unwrap(), flipVertical);
  [setup.board.white, setup.board.black] = [setup.board.black, setup.board.white];
  setup.turn = setup.turn === 'white' ? 'black' : 'white';
  return makePositionFen(Chess.fromSetup(setup).unwrap());
}
