import fc from 'fast-check';
import { expect, it } from 'vitest';
import { withoutClocks } from '../../src/chess/position.js';
import { asWhiteToMove, positionKey } from '../../src/chess/position-key.js';
import { NumberSet } from '../../src/io/number-set.js';
import { flipped } from '../support/flip.js';
import { positions, randomGame } from '../support/index.js';

it('turns a position as chessops does', () => {
  const special = [
    'r3k2r/8/8/8/3pP3/8/8/R3K2R b Kq e3 0 9',
    'r3k2r/8/8/3Pp3/8/8/8/R3K2R w Qkq e6 0 9',
    'rr2k3/8/8/8/8/8/8/4K1RR b Gb - 0 9',
  ];
  for (const fen of [...special, ...[1, 2, 3, 4, 5].flatMap((seed) => randomGame(seed, 80).fens)]) {
    expect(asWhiteToMove(fen)).toBe(withoutClocks(fen.includes(' w ') ? fen : flipped(fen)));
    expect(positionKey(flipped(fen))).toBe(positionKey(`${withoutClocks(fen)} 7 99`));
  }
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
