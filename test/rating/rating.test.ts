import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { interpolate } from '../../src/numbers.js';
import { HumanPolicy } from '../../src/players/human/policy.js';
import { drawIndex, seededRandom } from '../../src/random.js';
import { validatedRange } from '../../src/rating/bands.js';
import { checkBot, fitBot, ratingsAtLimit } from '../../src/rating/fit-bot.js';
import { checkMap } from '../../src/rating/map/calibrate.js';
import { curveOfMove, GRID } from '../../src/rating/map/curve.js';
import { fitMap } from '../../src/rating/map/fit.js';
import { converted, estimateRating, likelihoodsOf } from '../../src/rating/map/rating-map.js';
import { playersOf, sampleOf, samplesOfMoves } from '../../src/rating/map/samples.js';
import { Scales, withMap } from '../../src/rating/map/scales.js';
import { ratingText } from '../../src/rating/wording.js';

const random = seededRandom('rating');
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
/** Spread evenly from 0 to 1, so that a fit is not at the mercy of the draws. */
const evenDraw = (at) => (at * 0.6180339887) % 1;
const humanPolicy = (lines) =>
  new HumanPolicy(
    ['a', 'b', 'c'],
    Float32Array.from(lines),
    { middle: 1600, unit: 500 },
    { uci: 'a', score: { cp: 0 } },
    [0, 0.01, 0.12],
  );

it('interpolates through its points, and can be run backwards', () => {
  const rising = fc
    .uniqueArray(fc.integer({ min: -99, max: 99 }), { minLength: 4, maxLength: 4 })
    .map((list) => list.sort((a, b) => a - b));
  fc.assert(
    fc.property(rising, rising, fc.integer({ min: -200, max: 200 }), (xs, ys, x) => {
      expect(xs.map((known) => interpolate(xs, ys, known))).toEqual(ys.map((y) => expect.closeTo(y, 9)));
      expect(interpolate(ys, xs, interpolate(xs, ys, x))).toBeCloseTo(x, 6);
    }),
  );
});

it('lets no move count more than 6 nats against a rating', () => {
  const curve = curveOfMove(humanPolicy([0, 30, 0, -30, 0, 0]), 'b');
  expect([curve[0], curve.at(-1)]).toEqual([0, -6]);
});

it('validates the longest run of bands that both splits fill', () => {
  const split = (...ratings) => ratings.map((rating) => ({ rating }));
  const ratings = [810, 1000, 1400, 1600, 1999];
  expect(validatedRange(split(...ratings, 2000), split(...ratings), 1)).toEqual({ min: 1400, max: 2000 });
  expect(validatedRange(split(800, 1000), split(800), 1)).toBeUndefined();
});

describe('a map for simulated players, whose site rates them 200 too high', () => {
  const [STYLE, NOISE, MOVES] = [150, 1300, 20];
  const range = { min: 1200, max: 2000 };
  /** Each move is a noisy reading of the level at which its player plays. */
  const people = (count, games) =>
    Array.from({ length: count }, (_, at) => {
      const rating = 1200 + 800 * random();
      const level = rating - 200 + STYLE * normal();
      const curveOf = (reading) => Float32Array.from(GRID, (tried) => -0.5 * ((tried - reading) / NOISE) ** 2);
      const move = () => ({ choice: random(), curve: curveOf(level + NOISE * normal()) });
      return Array.from({ length: games }, () => ({
        player: games > 1 ? `p${at}` : undefined,
        rating,
        moves: Array.from({ length: MOVES }, move),
      }));
    }).flat();
  const [validation, test] = [0, 1].map(() => [...people(600, 1), ...people(120, 8)]);
  const fitted = (games, style) => fitMap(playersOf(games), range, { scale: 'site', speeds: ['blitz'] }, style);
  const { map } = fitted(validation).value;

  it('leaves little bias, and quotes errors that cover two thirds', () => {
    const { lengths, one_game, five_games } = checkMap(map, playersOf(test));
    const twenty = lengths.find(({ moves }) => moves === MOVES);
    expect(Math.abs(twenty.bias)).toBeLessThan(60);
    // The ends lie 400 from the middle, and stay pulled in by a fifth of the error.
    const scatter = Math.hypot(STYLE, NOISE / Math.sqrt(MOVES));
    const kept = 400 / (400 + scatter / 5);
    expect(twenty.rms_error / Math.hypot(kept * scatter, ((1 - kept) * 400) / Math.sqrt(3))).toBeCloseTo(1, 0.6);
    expect(twenty.rms_error).toBeLessThan(0.9 * scatter);
    for (const { coverage } of [twenty, one_game, five_games]) expect(coverage).toBeCloseTo(0.683, 0.7);
  });

  it('keeps few moves from being overrated where strong players differ little', () => {
    const alike = validation.slice(0, 600).map((game) => {
      const reading = Math.min(game.rating, 1600 + (game.rating - 1600) / 5) + 400 * normal();
      const curve = Float32Array.from(GRID, (tried) => -(((tried - reading) / 100) ** 2));
      return { ...game, moves: game.moves.slice(0, 5).map(({ choice }) => ({ choice, curve })) };
    });
    const [{ moves, bias }] = checkMap(fitted(alike, STYLE).value.map, playersOf(alike)).lengths;
    expect(moves).toBe(5);
    expect(Math.abs(bias)).toBeLessThan(100);
  });

  it('finds the style, which more moves do not shrink', () => {
    expect(map.style_error / STYLE).toBeCloseTo(1, 0.3);
    const estimates = [1, 5, 30, 200, 5000].map((moves) =>
      estimateRating(map, { moves, curve: new Float64Array(GRID.length) }),
    );
    const errors = estimates.map((estimate) => estimate.statistical_error);
    expect(errors).toEqual([...new Set(errors)].sort((a, b) => b - a));
    expect(new Set(estimates.map((estimate) => estimate.systematic_error)).size).toBe(1);
  });

  it('quotes no figure outside its range', () => {
    const textAt = (peak) => {
      const curve = Float64Array.from(GRID, (tried) => -(((tried - peak) / 100) ** 2));
      return ratingText(estimateRating(map, { moves: 100, curve }));
    };
    expect([500, 1400, 2500].map(textAt)).toEqual(['below 1200', expect.stringMatching(/^1[56]\d\d$/), 'above 2000']);
  });

  it('shows no peak within its range when a far higher one lies above it', () => {
    const curve = Float64Array.from(GRID, (tried) => (tried > 2700 ? 50 : -(((tried - 1400) / 100) ** 2)));
    const likelihoods = likelihoodsOf(estimateRating(map, { moves: 100, curve }));
    expect(Math.max(...likelihoods.map(({ likelihood }) => likelihood))).toBeLessThan(0.001);
  });

  it('has the peak of its curve at the estimate, however lopsided the evidence is', () => {
    const curve = Float64Array.from(GRID, (tried) => -Math.abs(tried - 1300) / (tried < 1300 ? 5 : 40));
    const estimate = estimateRating(map, { moves: 20, curve });
    const [peak] = likelihoodsOf(estimate).sort((a, b) => b.likelihood - a.likelihood);
    expect(Math.abs(peak.rating - estimate.rating)).toBeLessThanOrEqual(12.5);
    expect(peak.likelihood).toBe(1);
  });

  it('quotes a larger error for a map from few players, and fits no length that has too few samples', () => {
    const few = fitted(people(60, 1), STYLE).value.map;
    expect(few.bias_error).toBeGreaterThan(2 * map.bias_error);
    expect(few.lengths.at(-1).moves).toBeLessThan(80);
  });

  it('has samples that share no player, so that long ones keep their true error', () => {
    const players = playersOf(validation.slice(0, 600));
    expect(samplesOfMoves(players, 160).length).toBeLessThanOrEqual(600 / 8);
    for (const { moves, statistical_error } of map.lengths.filter((length) => length.moves >= 160))
      expect(statistical_error / (NOISE / Math.sqrt(moves))).toBeCloseTo(1, 0);
    expect(map.lengths.at(-1).moves).toBeGreaterThanOrEqual(320);
  });

  it("counts a player's repeated choice once, and another player's again", () => {
    const [game] = validation;
    expect(sampleOf([[game, game, game]])).toEqual(sampleOf([[game]]));
    expect(sampleOf([[game], [game]])).toMatchObject({ moves: 2 * MOVES, styleShare: 0.5 });
  });

  it('gives each speed one scale, and keeps a borrowed one apart', () => {
    const slow = {
      ...map,
      scale: 'slow',
      speeds: ['rapid', 'classical'],
      ratings: map.ratings.map((one) => one + 150),
    };
    const scales = new Scales(withMap([{ ...map, speeds: ['blitz', 'rapid'] }], slow));
    expect(['bullet', 'blitz', 'rapid', 'correspondence', 'unknown'].map((one) => scales.mapFor(one).scale)).toEqual([
      'bullet as site',
      'site',
      'slow',
      'correspondence as slow',
      'slow',
    ]);
    expect(scales.mapFor('bullet').bias_error).toBeGreaterThan(200);
    expect(scales.range).toEqual({ min: 1200, max: 2150 });
    expect(converted(1500, map, slow)).toBeCloseTo(1650);
    expect(withMap([map, slow], { ...slow, speeds: ['blitz'] })).toHaveLength(1);
  });

  it('rates slow games as classical ones, until they get a scale', () => {
    const [club, league] = [
      { ...map, scale: 'club', speeds: ['classical'] },
      { ...map, scale: 'league', speeds: ['slow'] },
    ];
    const slowScale = (maps) => new Scales(maps).mapFor('slow').scale;
    expect([[club], withMap([club], league), withMap([league], club)].map(slowScale)).toEqual([
      'club',
      'league',
      'club',
    ]);
  });

  it('needs a style from somewhere, and estimates that rise with the rating', () => {
    const unnamed = validation.slice(0, 600);
    expect(fitted(unnamed).reason).toMatch(/--split-by player/);
    expect(
      fitted(
        unnamed.map((game) => ({ ...game, rating: 3200 - game.rating })),
        100,
      ).reason,
    ).toMatch(/stronger players/);
  });
});

it.each([
  [1500, [1400, 1600]],
  [-1500, [1400, 1600]],
  [0, []],
])('knows when no correction is enough, for people who play %i points above their rating', (offset, expected) => {
  const moves = Array.from({ length: 500 }, (_, at) => {
    const policy = humanPolicy([0, 1, 0, -1, 0, 0]);
    const played = drawIndex(policy.at(1500 + offset), evenDraw(at));
    // The loss is alike for all, so that only the correction can explain their moves.
    return { game: '', rating: 1500, policy, played, losses: [1, 1, 1] };
  });
  expect(ratingsAtLimit(fitBot(moves, 1400, 1600))).toEqual(expected);
});

const humanMoves = (length, policyOf) =>
  Array.from({ length }, (_, at) => {
    const [rating, policy] = [1400 + 400 * random(), humanPolicy([0.3 * normal(), 0.6, 0, -0.6, -1, 0])];
    const played = drawIndex(policyOf(policy, rating), evenDraw(at));
    return { game: String(at >> 2), rating, policy, played, losses: [0, 1, 12] };
  });

it.each([
  [
    'play as the model says, 300 points up',
    (policy, rating) => policy.at(rating + 300),
    { correction: expect.closeTo(300, -2.3), teacher_share: 0 },
  ],
  [
    'blunder less than it would at its least temperature',
    (policy, rating) => policy.ofBot({ rating, correction: -200, temperature: 0.6, teacher_share: 0.4 }),
    { temperature: 0.6, teacher_share: expect.toSatisfy((share) => share > 0.1) },
  ],
])('fits a bot that loses as much as people who %s', (_, policyOf, expected) => {
  const moves = humanMoves(4000, policyOf);
  const bot = fitBot(moves.slice(0, 2000), 1400, 1800);
  expect(bot[1]).toMatchObject(expected);
  for (const band of checkBot(bot, moves.slice(2000)))
    expect(Math.abs(band.bot_loss - band.human_loss)).toBeLessThan(3 * band.human_loss_se);
});

it('keeps a bot at its rating where it cannot also lose as little as people', () => {
  const moves = humanMoves(2000, () => [0.6, 0.4, 0]);
  const bot = fitBot(moves, 1400, 1800);
  expect(ratingsAtLimit(bot)).toEqual([]);
  expect(bot[1].teacher_share).toBeGreaterThan(0.1);
});
