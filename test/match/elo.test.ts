import { expect, it } from 'vitest';
import { materialLead } from '../../src/chess/material.js';
import { withoutClocks } from '../../src/chess/position.js';
import { BOOK, openings } from '../../src/match/openings.js';
import { eloOfScore, estimateElo, MAX_ELO } from '../../src/match/score.js';
import { ClusteredMean } from '../../src/numbers.js';
import { seededRandom } from '../../src/random.js';
import { played } from '../support/played.js';

function estimate(pairPoints) {
  const pairs = new ClusteredMean();
  for (const points of pairPoints) pairs.addCluster(points, 2);
  return estimateElo(pairs);
}

it.each([
  ['checkmate', '0-1', played('f3 e5 g4 Qh4')],
  ['stalemate', '1/2-1/2', played('Qf7', '7k/8/4Q1K1/8/8/8/8/8 w - - 0 1')],
  ['insufficient material', '1/2-1/2', played('Kxb2', '7k/8/8/8/8/8/1p6/K1B5 w - - 0 1')],
  ['threefold repetition', '1/2-1/2', played('Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8')],
  ['fifty-move rule', '1/2-1/2', played('Ra2', '7k/8/6K1/8/8/8/8/R7 w - - 99 80')],
  ['checkmate', '1-0', played('Ra8', '7k/8/6K1/8/8/8/8/R7 w - - 99 80')],
  // The first time, castling or en passant was still possible.
  [undefined, '*', played('Rh2 Kb8 Rh1 Ka8 Rh2 Kb8 Rh1 Ka8', 'k7/8/8/8/8/8/8/4K2R w K - 0 1')],
  [undefined, '*', played('e4 Kb8 Kb1 Ka8 Ka1 Kb8 Kb1 Ka8 Ka1', 'k7/8/8/8/3p4/8/4P3/K7 w - - 0 1')],
])('knows the ending %s, with %s', (ending, result, game) => {
  expect([game.ending, game.result]).toEqual([ending, result]);
});

it('opens with distinct positions of equal material, by the seed', () => {
  function first(count, seed) {
    const games = openings(seed);
    return Array.from({ length: count }, () => games.next().value);
  }
  const fensOf = (games) => games.map((game) => withoutClocks(game.position.fen));
  const games = first(300, 1);
  expect(new Set(fensOf(games)).size).toBe(300);
  expect(games.filter((game) => game.ending || materialLead(game.chess))).toEqual([]);
  for (const line of BOOK)
    expect(
      games.some((game) => game.history.join().startsWith(played(line).history.join())),
      line,
    ).toBe(true);
  expect(fensOf(first(5, 1))).toEqual(fensOf(games.slice(0, 5)));
  expect(fensOf(first(5, 2))).not.toEqual(fensOf(games.slice(0, 5)));
});

it('gives Elo by the logistic curve, and a finite bound for a clean sweep', () => {
  expect([0.5, 0.75, 1 / 11].map(eloOfScore)).toEqual([0, expect.closeTo(190.85, 2), expect.closeTo(-400, 6)]);
  expect(estimate(new Array(10).fill(2))).toEqual({
    elo: MAX_ELO,
    elo_low: expect.closeTo(166.2, 1),
    elo_high: MAX_ELO,
  });
});

it('gives a narrower interval where the openings, and not the players, decided the games', () => {
  const [evenPairs, lopsidedPairs] = [
    [1, 1],
    [2, 0],
  ].map((two) => estimate(new Array(25).fill(two).flat()));
  expect([evenPairs.elo, lopsidedPairs.elo]).toEqual([0, 0]);
  expect(evenPairs.elo_high).toBeLessThan(lopsidedPairs.elo_high / 3);
});

it.each([
  [10, 0.5, 0],
  [50, 0.5, 0.8],
  [50, 0.95, 0],
  [200, 0.7, 0.4],
])(
  'covers the truth in about 95% of matches of %i pairs, at a score of %f and a correlation of %f',
  (pairs, score, alike) => {
    const random = seededRandom(`${pairs} ${score}`);
    const game = () => Number(random() < score);
    const pair = () => (random() < alike ? 2 * game() : game() + game());
    const matches = Array.from({ length: 400 }, () => estimate(Array.from({ length: pairs }, pair)));
    const covered = matches.filter(
      ({ elo_low, elo_high }) => elo_low <= eloOfScore(score) && eloOfScore(score) <= elo_high,
    );
    expect(covered.length / 400).toBeGreaterThan(0.92);
    expect(covered.length / 400).toBeLessThan(0.99);
  },
);
