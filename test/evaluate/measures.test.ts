import fc from 'fast-check';
import { expect, it } from 'vitest';
import { measure, rankCorrelation } from '../../src/evaluate/measures.js';
import { MeasureTally, WorstRows } from '../../src/evaluate/tally.js';
import { drawMove, maskWithLegality } from '../../src/players/predictor.js';
import { drawRows, seededRandom } from '../../src/random.js';
import { played } from '../support/played.js';

const reference = (...moves) => ({
  cpScale: 600,
  moves: moves.map(([uci, score, probability]) => ({
    move_uci: uci,
    score_cp: score.cp,
    mate_distance: score.mate,
    policy_probability: probability,
  })),
});

it('matches measures worked out by hand', () => {
  const teacher = reference(['a', { cp: 300 }, 0.5], ['b', { cp: 0 }, 0.375], ['c', { mate: -2 }, 0.125]);
  const policy = new Map(Object.entries({ a: 0.25, b: 0.5, c: 0.25 }));
  const found = measure({ top: 'b', policy, value: 0.1 }, teacher, 'c');
  // 300 cp is a win chance of 75.1126%, and a q of 0.462117.
  const expected = {
    kl: 0.152049,
    top_move_agreement: 0,
    top_move_loss: 25.11255,
    blunder_rate: 1,
    expected_loss: 31.33441,
    rank_correlation: 0,
    value_error: 0.362117,
    played_move_agreement: 0,
    played_move_log_likelihood: -1.386294,
  };
  for (const [name, value] of Object.entries(expected)) expect(found[name], name).toBeCloseTo(value, 4);
});

it('counts either of two equal moves as agreement, and measures an engine by its move alone', () => {
  const teacher = reference(['a', { mate: 1 }, 0.5], ['b', { mate: 3 }, 0.5]);
  const found = measure({ top: 'b', score: { mate: 3 } }, teacher);
  expect(JSON.parse(JSON.stringify(found))).toEqual({
    top_move_agreement: 1,
    best_move_agreement: 0,
    top_move_loss: 0,
    blunder_rate: 0,
    missed_mate_rate: 1,
    value_error: 0,
  });
});

it("gives Spearman's correlation, which only the order decides", () => {
  expect(rankCorrelation([1, 2, 3, 4, 5], [5, 6, 7, 8, 7])).toBeCloseTo(0.820783, 6);
  expect(rankCorrelation([1, 2], [3, 3])).toBeUndefined();
  fc.assert(
    fc.property(fc.uniqueArray(fc.integer({ min: -99, max: 99 }), { minLength: 2 }), (numbers) => {
      expect(rankCorrelation(numbers, numbers.map(Math.exp))).toBeCloseTo(1, 12);
      expect(
        rankCorrelation(
          numbers,
          numbers.map((number) => -number),
        ),
      ).toBeCloseTo(-1, 12);
    }),
  );
});

it('masks any logits into a distribution over the legal moves alone', () => {
  const game = played();
  const logit = fc.oneof({ weight: 9, arbitrary: fc.integer({ min: -500, max: 500 }) }, fc.constant(-Infinity));
  const places = fc.uniqueArray(fc.nat(39), { minLength: 20, maxLength: 20 });
  fc.assert(
    fc.property(fc.array(logit, { minLength: 40, maxLength: 40 }), places, (logits, places) => {
      const { top, policy, isTopLegal, legalProbability } = maskWithLegality(logits, game, places);
      const best = Math.max(...places.map((place) => logits[place]));
      expect([...policy.keys()]).toEqual([...game.legalMoves.keys()]);
      expect([...policy.values()].reduce((a, b) => a + b)).toBeCloseTo(1, 5);
      expect(logits[places[[...policy.keys()].indexOf(top)]]).toBe(best);
      expect(isTopLegal).toBe(best === Math.max(...logits));
      const weightOf = (some) => some.reduce((sum, logit) => sum + Math.exp(logit), 0);
      expect(legalProbability).toBeCloseTo(weightOf(places.map((place) => logits[place])) / weightOf(logits), 9);
    }),
  );
  expect(maskWithLegality([9], game, new Array(20).fill(-1))).toMatchObject({ top: 'a2a3', isTopLegal: false });
});

it('draws moves by the policy at a temperature', () => {
  const random = seededRandom('draws');
  const ranked = Object.entries({ a: 0.75, b: 0.25 });
  const shareAt = (temperature) =>
    Array.from({ length: 4000 }, () => drawMove(ranked, temperature, random)).filter((move) => move === 'a').length /
    4000;
  expect(shareAt(0)).toBe(1);
  expect(shareAt(1)).toBeCloseTo(0.75, 1.4);
  expect(shareAt(0.5)).toBeCloseTo(0.9, 1.4);
});

it('draws as many rows as are wanted, from everywhere', () => {
  const firsts = Array.from({ length: 300 }, (_, seed) => drawRows(10, 3, String(seed)));
  expect(firsts.every(({ size }) => size === 3)).toBe(true);
  for (const row of [0, 9]) expect(firsts.filter((drawn) => drawn.has(row)).length / 300).toBeCloseTo(0.3, 0.8);
  expect(drawRows(4e9, 3, '').size).toBe(3);
  expect(drawRows(2, 5, '')).toEqual(new Set([0, 1]));
});

it('clusters standard errors by game, wherever its rows lie', async () => {
  const row = fc.record({ game: fc.nat(5), kl: fc.nat(64), group: fc.constantFrom('x', 'y') });
  function expected(rows) {
    const mean = rows.reduce((sum, { kl }) => sum + kl, 0) / rows.length;
    const games = [...new Set(rows.map(({ game }) => game))];
    const residuals = games.map((game) => rows.reduce((sum, one) => sum + (one.game === game ? one.kl - mean : 0), 0));
    const error = (Math.hypot(...residuals) * Math.sqrt(games.length / (games.length - 1))) / rows.length;
    const kl_se = games.length > 1 ? expect.closeTo(error, 5) : null;
    return { rows: rows.length, games: games.length, kl: expect.closeTo(mean, 9), kl_se };
  }
  const property = fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 30 }), async (rows) => {
    const tally = new MeasureTally();
    for (const { game, kl, group } of rows) tally.add(String(game), { kl }, [group]);
    const { all, groups } = await tally.result().finally(() => tally.close());
    expect(all).toEqual(expected(rows));
    for (const { group: name, ...figures } of groups)
      expect(figures).toEqual(expected(rows.filter(({ group }) => group === name)));
  });
  await fc.assert(property);
});

it('keeps the worst rows, and none that is right', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(9), { maxLength: 40 }), fc.nat(5), (losses, size) => {
      const rows = losses.map((top_move_loss, plan_index) => ({ top_move_loss, plan_index }));
      const worst = new WorstRows(size);
      for (const row of rows) worst.add(row);
      const sorted = rows.filter((row) => row.top_move_loss).sort((a, b) => b.top_move_loss - a.top_move_loss);
      expect(worst.result()).toEqual(sorted.slice(0, size));
    }),
  );
});
