import { createHash } from 'node:crypto';
import { parseSquare } from 'chessops/util';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { exchangeGain } from '../../src/players/human/exchange.js';
import { FEATURES, featuresOf } from '../../src/players/human/features.js';
import { hashNumber } from '../../src/random.js';
import { randomGame } from '../support/index.js';
import { played } from '../support/played.js';

const TURN_FEATURE = 5;
const mirror = (uci) => uci.replace(/\d/g, (rank) => String(9 - Number(rank)));

/** Scores that follow from the moves alone, as `spell` writes them. */
function featuresIn(game, spell = (uci) => uci) {
  const moves = [...game.legalMoves.keys()].sort((a, b) => hashNumber(spell(a)) - hashNumber(spell(b)));
  const [best, ...unsearched] = moves.map((uci, at) => ({
    uci,
    score: at === 9 ? { mate: -2 } : { cp: 90 - 37 * at },
  }));
  const label = { searched: [{ ...best, depth: 7 }], unsearched, pv: moves.slice(0, 5), wdl: { draw: 400 } };
  return featuresOf(game, label, moves);
}

it.each([
  ['a loose knight', '4k3/8/8/4n3/8/8/4R3/4K3 w - - 0 1', 3],
  ['a knight that a pawn defends, for a rook', '4k3/8/3p4/4n3/8/8/4R3/4K3 w - - 0 1', 0],
  ['a defended rook, for a pawn', '4k3/8/3p4/4r3/3P4/8/8/K7 w - - 0 1', 4],
  ['a pawn, by a rook with another behind it', '4r1k1/8/8/4p3/8/8/4R3/K3R3 w - - 0 1', 1],
  ['a defended pawn, by the king', '4r1k1/8/8/4p3/4K3/8/8/8 w - - 0 1', 0],
])('counts the exchange that wins %s', (_, fen, gain) => {
  expect(exchangeGain(played([], fen).chess, parseSquare('e5'), 'white')).toBe(gain);
});

it('gives Black the features that White has in the mirrored game', () => {
  const start = 'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR b KQkq - 0 1';
  fc.assert(
    fc.property(fc.nat(1000), fc.integer({ min: 0, max: 70 }), (seed, moves) => {
      const ucis = randomGame(seed, 2 * moves).ucis;
      const game = played(ucis);
      fc.pre(ucis.length % 2 === 0 && game.legalMoves.size > 0);
      const withoutTurn = (bytes) => [...bytes].filter((_, at) => at % FEATURES !== TURN_FEATURE);
      expect(withoutTurn(featuresIn(played(ucis.map(mirror), start), mirror))).toEqual(withoutTurn(featuresIn(game)));
    }),
    { numRuns: 30 },
  );
});

it('keeps every feature as trained models know it', () => {
  const special = [
    'e4 a6 e5 d5',
    'e4 e5 Nf3 Nf6 Bc4 Bc5',
    'e4 e5 Nf3 Nf6 Bc4 Bc5 O-O',
    'Nf3 Nf6 Ng1 Ng8',
    'a4 b5 axb5 a6 bxa6 Bb7 axb7 e6',
  ];
  const { ucis } = randomGame(3, 120);
  const digest = createHash('sha256');
  for (const moves of [...special, ...ucis.map((_, plies) => ucis.slice(0, plies))])
    digest.update(featuresIn(played(moves)));
  expect(digest.digest('hex').slice(0, 16)).toBe('2aceba9ba6081f2b');
});
