import { expect, it } from 'vitest';
import { manifestOf, runJson } from '../support/index.js';
import { foreignFolder, ownFolder } from '../support/scored-folders.js';

const [folder, foreign] = [await ownFolder(), await foreignFolder()];

it('agrees with the manifest', async () => {
  const { splits, summary } = manifestOf(folder);
  expect(await runJson(['stats', folder])).toMatchObject({
    rows: 21,
    splits,
    phases: { even: { rows: 11 }, odd: { rows: 10, games: 10 } },
    legal_moves: { mean: summary.legal_moves / 21 },
    best_move_not_top: { rows: summary.best_move_not_top },
  });
});

it("measures another tool's folder", async () => {
  const stats = await runJson(['stats', foreign]);
  expect(stats).toMatchObject({
    splits: { train: { rows: 1 }, test: { rows: 1 } },
    searched_moves: { min: 1, max: 2, mean: 1.5 },
    unsearched_probability: { mean: 0.375 },
    with_mate_score: { rows: 1 },
    unsearched_top_move: { rows: 1 },
    best_move_not_top: { rows: 1 },
    shared_positions: 1,
  });
  expect(stats.policy_entropy.max).toBeCloseTo(Math.LN2);
});
