import fc from 'fast-check';
import { expect, it } from 'vitest';
import { legalMoves } from '../../src/chess/moves.js';
import { START_FEN, trustedPosition } from '../../src/chess/position.js';
import { sha256 } from '../../src/io/hash.js';
import { VOCABULARY_NAMES, Vocabulary } from '../../src/players/vocabulary.js';
import { randomGame } from '../support/index.js';
import { AWKWARD, moveOf } from '../support/vocabulary.js';

it.each([
  ['chessbench', 1968, 317, '0c85cec259a31318'],
  ['philidor', 1971, 1034, 'f43be3bb70d329f6'],
  ['lc0', 1858, 322, '4a901f4985172549'],
  ['maia2', 1880, 311, '35df6667cd1fed17'],
  ['fastelo', 1880, 979, 'ed1858ac544ac371'],
])('%s is the published one', (name, size, e2e4, hash) => {
  const vocabulary = new Vocabulary(name);
  const { tokens } = vocabulary;
  expect([tokens.length, ...vocabulary.idsOfMoves(START_FEN, ['e2e4'], false)]).toEqual([size, e2e4]);
  expect(sha256(tokens.join('\n')).slice(0, 16)).toBe(hash);
});

it.each(VOCABULARY_NAMES)('%s takes every legal move to its own id and back', (name) => {
  const vocabulary = new Vocabulary(name);
  function roundTrip(fen, chess960) {
    const moves = [...legalMoves(trustedPosition(fen, chess960)).keys()];
    const tokens = vocabulary.idsOfMoves(fen, moves, chess960).map((id) => vocabulary.tokens[id]);
    expect(tokens.map((token) => moveOf(name, token, fen, chess960))).toEqual(moves);
  }
  for (const fen of AWKWARD) roundTrip(fen, false);
  for (const turn of 'wb') roundTrip(`1r2k1r1/8/8/8/8/8/8/1R2K1R1 ${turn} KQkq - 0 1`, true);
  fc.assert(
    fc.property(fc.nat(), (seed) => {
      for (const fen of randomGame(seed, 200).fens.filter((_, ply) => ply % 7 === 0)) roundTrip(fen, false);
    }),
    { numRuns: 5 },
  );
});

it("spells lc0's castling as king takes rook, but not a rook's move from e1", () => {
  const lc0 = new Vocabulary('lc0');
  const token = (fen, uci) => lc0.tokens[lc0.idsOfMoves(fen, [uci], false)[0]];
  expect([token(AWKWARD[1], 'e8c8'), token(AWKWARD[2], 'e1g1'), token(AWKWARD[1], 'b2a1n')]).toEqual([
    'e1a1',
    'e1g1',
    'b7a8',
  ]);
});
