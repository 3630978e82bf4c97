import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ENCODINGS } from '../../src/players/model/encodings.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { flipped } from '../support/flip.js';
import { randomGame } from '../support/index.js';
import { played } from '../support/played.js';

/** A plane as its squares, or as its one number if that fills it. */
function plane(numbers, at) {
  const own = [...numbers.subarray(64 * at, 64 * at + 64)];
  if (own[0] && own.every((number) => number === own[0])) return Number(own[0].toFixed(4));
  return own.flatMap((number, square) => (number ? 'abcdefgh'[square % 8] + (1 + (square >> 3)) : [])).join(' ');
}

const planes = (numbers, first, end) => Array.from({ length: end - first }, (_, at) => plane(numbers, first + at));

it('shows the board from the side of the mover', () => {
  const numbers = ENCODINGS.board.encode(played([], 'r3k3/1n6/8/8/3Pp3/8/1B4Q1/4K2R b Kq d3 0 30'));
  expect(planes(numbers, 0, 16)).toEqual([
    ...['e5', 'b2', '', 'a1', '', 'e1'],
    ...['d5', '', 'b7', 'h8', 'g7', 'e8'],
    ...['a1 h8', 'd6', 1, ''],
  ]);
  const clockOf = (clock) => plane(ENCODINGS.board.encode(played([], `7k/8/8/8/8/8/8/KQ6 w - - ${clock} 90`)), 15);
  expect([clockOf(37), clockOf(120)]).toEqual([0.37, 1]);
});

it('gives a position with the colours swapped the same board, but for the side to move', () => {
  fc.assert(
    fc.property(fc.nat(1000), fc.integer({ min: 1, max: 80 }), (seed, plies) => {
      const fen = randomGame(seed, plies).fens.at(-1);
      const [own, other] = [fen, flipped(fen)].map((text) => planes(ENCODINGS.board.encode(played([], text)), 0, 15));
      expect(other).toEqual(own.with(14, own[14] ? '' : 1));
    }),
  );
});

it("gives Lc0's planes the earlier positions, with their repetitions", () => {
  const numbers = ENCODINGS.lc0.encode(played('Nf3 Nf6 Ng1 Ng8 Nf3'));
  // Black's knights, White's, and the repetition flag.
  const steps = Array.from({ length: 8 }, (_, back) => [1, 7, 12].map((at) => plane(numbers, 13 * back + at)));
  expect(steps).toEqual([
    ['b1 g1', 'f6 b8', 1],
    ['b1 g1', 'b8 g8', 1],
    ['b1 f3', 'b8 g8', ''],
    ['b1 f3', 'f6 b8', ''],
    ['b1 g1', 'f6 b8', ''],
    ['b1 g1', 'b8 g8', ''],
    ['', '', ''],
    ['', '', ''],
  ]);
  expect(planes(numbers, 104, 112)).toEqual([1, 1, 1, 1, 1, 5, '', 1]);
});

it("repeats a set-up position as its own past in Lc0's planes", () => {
  const numbers = ENCODINGS.lc0.encode(played([], 'r3k3/8/8/8/8/8/8/4K2R w Kq - 0 1'));
  expect(planes(numbers, 91, 104)).toEqual(planes(numbers, 0, 13));
  expect(planes(numbers, 104, 109)).toEqual(['', 1, 1, '', '']);
});

it.each([
  ['w KQkq c6', 'rnbqkbnr/pp1p1ppp/4p3/2pP4/8/8/PPP1PPPP/RNBQKBNR', []],
  ['b KQkq c3', 'rnbqkbnr/ppp1pppp/8/8/2Pp4/4P3/PP1P1PPP/RNBQKBNR', []],
  ['w KQkq c6', 'rnbqkbnr/pp1p1ppp/4p3/2pP4/8/8/PPP1PPPP/RNBQKBNR', ['h2h3', 'h7h6']],
])('moves the pawn back in the past of a FEN with %s, as Lc0 does', (rest, board, moves) => {
  const numbers = ENCODINGS.lc0.encode(played(moves, `${board} ${rest} 0 3`));
  const pawnAt = (back) => /c\d/.exec(plane(numbers, 13 * back + 6))[0];
  expect([0, moves.length, moves.length + 1, 7].map(pawnAt)).toEqual(['c5', 'c5', 'c7', 'c7']);
});

it('drops the earliest moves in pairs, and has no tokens for a set-up position', () => {
  const vocabulary = new Vocabulary('philidor');
  const tokensOf = (game, contextLength) =>
    Array.from(ENCODINGS.moves.encode(game, { vocabulary, contextLength }) ?? [], (id) => vocabulary.tokens[id]).join(
      ' ',
    );
  const game = played('e4 e5 Nf3 Nc6 Bc4 Bc5 O-O');
  expect(tokensOf(game, 8)).toBe('<bos> e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1');
  expect(tokensOf(game, 7)).toBe('<bos> g1f3 b8c6 f1c4 f8c5 e1g1');
  expect(tokensOf(game, 3)).toBe('<bos> e1g1');
  expect(tokensOf(played([], game.position.fen), 8)).toBe('');
});
