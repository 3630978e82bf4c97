import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { legalMoves, parseMove, spellMove } from '../src/chess/moves.js';
import { parsePosition, START_FEN } from '../src/chess/position.js';
import { DEFAULT_SPLITTING, gameIdOfPosition, splitOfGame } from '../src/chess/splits.js';
import { gameId } from '../src/games/game.js';
import { qValue, softmax } from '../src/recipe/policy.js';
import { makeRecipe } from '../src/recipe/recipe.js';
import { defaultShardRows } from '../src/store/manifest.js';
import { randomGame } from './support/index.js';

describe('the policy', () => {
  it('matches values worked out with 40-digit decimals', () => {
    const q = [{ cp: 50 }, { cp: 0 }, { cp: -300 }, { mate: 3 }, { mate: -1 }].map((score) => qValue(score, 600));
    const expected = [0.00048024325, 0.000240195064, 5.10629988e-6, 0.999274398, 5.77355617e-8];
    for (const [index, p] of softmax(q, 0.12).entries()) expect(p / expected[index]).toBeCloseTo(1, 6);
  });

  it('is a distribution in the order of the scores, above the floor at any temperature', () => {
    const scores = fc.array(fc.integer({ min: -20_000, max: 20_000 }), { minLength: 1, maxLength: 218 });
    fc.assert(
      fc.property(scores, fc.constantFrom(1e-300, 1e-4, 0.12, 50), (cps, temperature) => {
        const policy = softmax(
          cps.toSorted((a, b) => b - a).map((cp) => qValue({ cp }, 600)),
          temperature,
        );
        expect(policy.reduce((a, b) => a + b)).toBeCloseTo(1, 5);
        expect(policy).toEqual(policy.toSorted((a, b) => b - a));
        expect(Math.fround(policy.at(-1))).toBeGreaterThanOrEqual(2 ** -126);
      }),
    );
  });
});

describe('positions', () => {
  it.each([
    ['4k3/8/8/8/8/8/4R3/4K3 w - - 0 1', /not to move is in check/],
    ['4k3/8/8/8/8/8/8/8 w - - 0 1', /no white king/],
    ['4k3/8/8/8/8/P7/PPPPPPPP/4K3 w - - 0 1', /more pieces/],
    ['4k3/8/8/8/8/8/8/P3K3 w - - 0 1', /pawn stands/],
    ['4k3/8/8/8/8/8/8/4K3', /4 to 6 fields/],
    ['4k3/8/8/8/8/8/8/4K3 w - - 0 1\nquit', /4 to 6 fields/],
    ['4k3/8/8/8/8/8/8/4K3 w - - 99999 1', /clock/],
    ['4k3/8/8/8/8/8/8/4K3[Q] w - - 0 1', /variant/],
    ['1rk4r/8/8/8/8/8/8/1RK4R w HBhb - 0 1', /--chess960/],
  ])('refuses %s', (fen, cause) => expect(parsePosition(fen, false).reason).toMatch(cause));

  it.each([
    ['r3k3/8/8/8/8/8/8/4K2R b KQkq - 0 1', 'r3k3/8/8/8/8/8/8/4K2R b Kq - 0 1', true],
    ['4k3/8/8/8/8/8/8/R2K3R w KQ - 0 1', '4k3/8/8/8/8/8/8/R2K3R w - - 0 1', true],
    [' 4k3/8/8/8/4P3/8/8/4K3  b - e3 ', '4k3/8/8/8/4P3/8/8/4K3 b - - 0 1', false],
    ['4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 0', '4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 1', false],
    ['4k3/8/8/8/8/8/8/R3K3 w - - 180 200', '4k3/8/8/8/8/8/8/R3K3 w - - 180 200', false],
  ])('normalises %s', (text, fen, droppedRights) =>
    expect(parsePosition(text, false).value).toMatchObject({ fen, droppedRights }),
  );

  it('spells castling one way, however it is written', () => {
    const position = parsePosition('r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1', false).value;
    expect(legalMoves(position).size).toBe(26);
    for (const text of ['e1h1', 'e1g1', 'O-O', '0-0', 'O-O+']) {
      expect(spellMove(position.chess, parseMove(position.chess, text), false)).toBe('e1g1');
    }
  });

  it('never throws on a mangled FEN, and what it accepts is a fixed point', () => {
    fc.assert(
      fc.property(fc.nat(20), fc.nat(70), fc.string({ maxLength: 2 }), (seed, at, text) => {
        const fen = randomGame(seed, 30).fens.at(-1);
        const parsed = parsePosition(fen.slice(0, at) + text + fen.slice(at + 1), false);
        if (parsed.ok) expect(parsePosition(parsed.value.fen, false).value.fen).toBe(parsed.value.fen);
        else expect(parsed.reason).toBeTruthy();
      }),
    );
  });
});

it('pins ids and splits, which released datasets depend on', () => {
  expect(gameIdOfPosition(START_FEN)).toBe('05bd4852088c5cfd');
  expect(gameId(START_FEN, 'e4 e5 Nf3 ')).toBe('5b40c33c3890b0fa');
  const ids = Array.from({ length: 200 }, (_, index) => index);
  const heldOut = (split, splitting) => ids.filter((id) => splitOfGame(`g${id}`, splitting) === split);
  expect(heldOut('validation', DEFAULT_SPLITTING)).toEqual([87, 124, 128, 179]);
  expect(heldOut('test', { splits: [96, 2, 2], split_seed: 7 })).toEqual([30, 38, 75, 167, 199]);
});

it('scales the default hash and shard size', () => {
  expect([1, 65_536, 65_537, 1e6, 1e12].map((nodes) => makeRecipe({ nodes }).hash_mb)).toEqual([1, 1, 2, 16, 1024]);
  expect([1, 124e6, 125e6, 1e9].map(defaultShardRows)).toEqual([25_000, 25_000, 50_000, 225_000]);
});
