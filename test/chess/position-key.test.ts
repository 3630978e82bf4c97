import fc from 'fast-check';
import { expect, it } from 'vitest';
import { START_FEN, trustedPosition, withoutClocks } from '../../src/chess/position.js';
import { keyOfChess, positionKey } from '../../src/chess/position-key.js';
import { NumberSet } from '../../src/io/number-set.js';
import { flipped } from '../support/flip.js';
import { positions, randomGame } from '../support/index.js';

it('gives a position one key, from its board or its FEN and in either colour', () => {
  const special = [
    'r3k2r/8/8/8/3pP3/8/8/R3K2R b Kq e3 0 9',
    'r3k2r/8/8/3Pp3/8/8/8/R3K2R w Qkq e6 0 9',
    'rr2k3/8/8/8/8/8/8/4K1RR b Gb - 0 9',
  ];
  for (const fen of [...special, ...[1, 2, 3, 4, 5].flatMap((seed) => randomGame(seed, 80).fens)]) {
    expect(keyOfChess(trustedPosition(fen, true).chess)).toBe(positionKey(fen));
    expect(positionKey(flipped(fen))).toBe(positionKey(`${withoutClocks(fen)} 7 99`));
  }
});

it('counts an en passant square only where the capture is legal', () => {
  const { chess } = trustedPosition(START_FEN, false);
  chess.play({ from: 12, to: 28 });
  expect(keyOfChess(chess)).toBe(positionKey('rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1'));
  expect(positionKey('4k3/8/8/3Pp3/8/8/8/4K3 w - e6 0 9')).not.toBe(positionKey('4k3/8/8/3Pp3/8/8/8/4K3 w - - 0 9'));
});

it('tells other positions apart, also by the turn and the rights alone', () => {
  const others = ['w KQ', 'b KQ', 'w K', 'w Q', 'w -'].map((fields) => `4k3/8/8/8/8/8/8/R3K2R ${fields} - 0 1`);
  expect(new Set([...positions(500), ...others].map(positionKey)).size).toBe(505);
});

it('holds numbers as a Set does, however far it must grow', () =>
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.nat(50), fc.maxSafeNat()), { size: 'medium' }), fc.nat(3), (values, expected) => {
      const [ours, theirs] = [new NumberSet(expected), new Set()];
      for (const value of values) {
        expect([ours.has(value), ours.add(value)]).toEqual([theirs.has(value), !theirs.has(value)]);
        theirs.add(value);
      }
      expect([ours.size, values.every((value) => ours.has(value))]).toEqual([theirs.size, true]);
    }),
  ));
