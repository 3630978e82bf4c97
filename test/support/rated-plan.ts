import { after, legalMoves } from '../../src/chess/moves.js';
import { trustedPosition } from '../../src/chess/position.js';
import { newFile, positions } from './index.js';

const VALUES = { pawn: 1, knight: 3, bishop: 3, rook: 5, queen: 9 };

/** Better than chance and worse than an engine, as people are: it wins material where it can, and hangs no piece. */
function carefulMove(fen) {
  const position = trustedPosition(fen, false);
  const { chess } = position;
  const gain = (move) => {
    const { board } = after(chess, move);
    const isAttacked = after(chess, move)
      .kingAttackers(move.to, chess.turn === 'white' ? 'black' : 'white', board.occupied)
      .nonEmpty();
    return (
      (VALUES[chess.board.getRole(move.to)] ?? 0) - (isAttacked ? (VALUES[chess.board.getRole(move.from)] ?? 0) : 0)
    );
  };
  return [...legalMoves(position)].sort((a, b) => gain(b[1]) - gain(a[1]))[0][0];
}

/** Two rating bands, games whose rows lie apart, three splits, and a first row without a rating. */
export function ratedPlan(rows = 60) {
  const line = (fen, row) => {
    const game = row % 11;
    const split = ['test', 'validation'][game] ?? 'train';
    return [fen, split, `g${game}`, carefulMove(fen), row ? 1599 + (row % 2) : ''].join();
  };
  return newFile('rated.csv', ['fen,split,source_game_id,played_move,player_elo', ...positions(rows).map(line)]);
}
