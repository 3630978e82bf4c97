import fc from 'fast-check';
import { expect, it } from 'vitest';
import { centipawnsOf, scoreOrder, utilityOf } from '../../src/chess/score.js';
import { policyOf, qValue, softmax, utilitiesOf } from '../../src/recipe/policy.js';
import { DEFAULT_RECIPE } from '../../src/recipe/recipe.js';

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

it('orders mates by speed and above any score, and holds unsearched moves down', () => {
  const score = fc.oneof(
    fc.record({ cp: fc.integer({ min: -30_000, max: 30_000 }) }),
    fc.record({ mate: fc.integer({ min: -60, max: 60 }).filter(Boolean) }),
  );
  fc.assert(
    fc.property(score, score, (a, b) => {
      const [p, q] = policyOf(
        [a, b].map((score) => ({ score, searched: true })),
        { ...DEFAULT_RECIPE, prefer_mates: true },
      );
      if ('mate' in a || 'mate' in b) expect(Math.sign(p - q)).toBe(Math.sign(scoreOrder(a) - scoreOrder(b)));
      const [searched, unsearched] = policyOf(
        [
          { score: a, searched: true },
          { score: b, searched: false },
        ],
        { ...DEFAULT_RECIPE, cap_unsearched: true },
      );
      expect(unsearched).toBeLessThanOrEqual(searched);
    }),
  );
});

it('gives utilities that keep every two scores apart, in their order, and are q near 0', () => {
  const score = fc.oneof(
    fc.record({ cp: fc.integer({ min: -20_000, max: 20_000 }) }),
    fc.record({ mate: fc.integer({ min: -200, max: 200 }).filter(Boolean) }),
  );
  fc.assert(
    fc.property(score, score, (a, b) => {
      expect(Math.sign(utilityOf(a) - utilityOf(b))).toBe(Math.sign(scoreOrder(a) - scoreOrder(b)));
      if ('cp' in a) expect(centipawnsOf(utilityOf(a))).toBeCloseTo(a.cp, 6);
    }),
  );
  expect(utilityOf({ cp: 50 })).toBeCloseTo(qValue({ cp: 50 }, 600), 3);
  expect(utilityOf({ cp: 1500 }) - utilityOf({ cp: 500 })).toBeGreaterThan(0.5);
  expect(utilityOf({ mate: 1 }) - utilityOf({ mate: 9 })).toBeGreaterThan(0.5);
});

it("holds an unsearched move's utility at the searched one's, unless it mates", () => {
  const moves = [{ cp: -100 }, { cp: 300 }, { cp: -400 }, { mate: 1 }].map((score, at) => ({ score, searched: !at }));
  expect(utilitiesOf(moves)).toEqual([{ cp: -100 }, { cp: -100 }, { cp: -400 }, { mate: 1 }].map(utilityOf));
});
