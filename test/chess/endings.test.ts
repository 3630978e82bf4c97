import { Chess } from 'chessops/chess';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ruleScore, ruleScores } from '../../src/chess/endings.js';
import { codeOfUci, legalMoves, UCI_MOVE, uciOfCode } from '../../src/chess/moves.js';
import { parsePosition } from '../../src/chess/position.js';
import { seededRandom } from '../../src/random.js';

const [MATE, DRAW] = [{ mate: 1 }, { cp: 0 }];
const endingsOf = (position) => Object.fromEntries(ruleScores(position.chess, legalMoves(position)));

it.each([
  ['mate by castling', '4rkr1/pp2p1p1/8/8/8/8/8/4K2R w K - 0 1', { e1g1: MATE, h1f1: MATE }],
  ['mate en passant', '8/p7/7p/R2pP2k/7p/p6P/8/KB6 w - d6 0 1', { e5d6: MATE }],
  ['mate by promotion', '6k1/pp2Pppp/8/8/8/8/8/4K3 w - - 0 1', { e7e8q: MATE, e7e8r: MATE }],
  ['mate by uncovering a rook', 'R1K4k/pp4pp/8/8/8/8/8/8 w - - 0 1', { c8c7: MATE, c8d7: MATE, c8b7: MATE }],
  ['stalemate by blocking the last pawn', '7k/5K2/6P1/p7/8/8/1N6/8 w - - 0 1', { b2a4: DRAW }],
  ['stalemate by pinning the last piece', '6bk/8/7K/8/8/8/8/R7 w - - 0 1', { a1a8: DRAW }],
  ['a draw by taking the last pawn', '7k/8/8/8/8/p7/8/KN6 w - - 0 1', { b1a3: DRAW }],
])('finds %s', (_, fen, endings) => expect(endingsOf(parsePosition(fen, false).value)).toEqual(endings));

it('finds the same endings as playing every move does', () => {
  const random = seededRandom('endings');
  const pick = (items) => items[Math.floor(random() * items.length)];
  const found = { mates: 0, draws: 0 };
  for (let game = 0; game < 40; game++) {
    const position = { chess: Chess.default(), chess960: false };
    for (let ply = 0; ply < 300 && !position.chess.isEnd(); ply++) {
      const moves = [...legalMoves(position)];
      const played = moves.map(([uci, move]) => [uci, ruleScore(position.chess, move)]).filter(([, score]) => score);
      expect(endingsOf(position)).toEqual(Object.fromEntries(played));
      for (const [, score] of played) found[score.mate ? 'mates' : 'draws']++;
      position.chess.play(pick(moves)[1]);
    }
  }
  expect(Math.min(found.mates, found.draws)).toBeGreaterThan(20);
});

it('gives a move a code that sorts as its text, and gives no other text one', () => {
  const move = fc.stringMatching(/^[a-h][1-8][a-h][1-8][qrbn]?$/);
  fc.assert(
    fc.property(move, move, (a, b) => {
      expect(uciOfCode(codeOfUci(a))).toBe(a);
      expect(codeOfUci(a) < codeOfUci(b)).toBe(a < b);
    }),
  );
  fc.assert(
    fc.property(move, fc.nat(5), fc.string({ unit: 'binary', maxLength: 2 }), (uci, at, text) => {
      const changed = uci.slice(0, at) + text + uci.slice(at + 1);
      expect(codeOfUci(changed) >= 0).toBe(UCI_MOVE.test(changed));
    }),
  );
});
