import { beforeAll, expect, it } from 'vitest';
import { cardOf } from '../support/card.js';
import { ENGINES, label, newFile, positions, rowsOf, run, runJson } from '../support/index.js';
import { ratedPlan } from '../support/rated-plan.js';

const ENGINE = ['--stockfish', ENGINES[0]];
const plan = ratedPlan();
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const playedOf = (row) => row.teacher_moves.find((move) => move.move_uci === row.extras[0]);

let folder;
let rows;

beforeAll(async () => {
  folder = await label(plan, [...ENGINE, '--multipv', 'all', '--nodes-per-move', 50]);
  rows = await rowsOf(folder);
});

it('has a dataset whose budget follows the legal moves', async () => {
  const [{ fen, legal_moves, teacher_moves }] = rows;
  const fixed = await runJson(['show', fen, ...ENGINE, '--multipv', 'all', '--nodes', 50 * legal_moves.length]);
  expect(fixed.teacher_moves).toEqual(teacher_moves);
  expect(cardOf(folder)).toMatch(/50 nodes per legal move[\s\S]*--nodes-per-move 50\s/);
  await run(['show', fen, '--nodes', 5, '--nodes-per-move', 5], { code: 2 });
});

it('agrees with the definitions, worked out plainly', async () => {
  const chance = ({ score_cp, mate_distance }) =>
    mate_distance ? +(mate_distance > 0) : 1 / (1 + Math.exp(-0.00368208 * score_cp));
  const loss = (row, move) => 100 * (Math.max(...row.teacher_moves.map(chance)) - chance(move));
  const humanLoss = (row) => loss(row, playedOf(row));
  const policyLoss = (temperature) => (row) => {
    const weight = (move) => Math.exp((Math.sign(move.mate_distance) || Math.tanh(move.score_cp / 600)) / temperature);
    return mean(row.teacher_moves.map((move) => weight(move) * loss(row, move))) / mean(row.teacher_moves.map(weight));
  };
  const { stdout, stderr } = await run(['calibrate', folder, '--json']);
  const { bands, skipped_rows } = JSON.parse(stdout);
  expect(stderr).toMatch(/lines are shallow/);
  expect(bands.map(({ min_elo, thin }) => [min_elo, thin])).toEqual([
    [1400, true],
    [1600, true],
  ]);
  const usable = rows.filter((row) => row.extras[1] && row.sample_weight);
  expect(skipped_rows).toBe(rows.length - usable.length);
  for (const band of bands) {
    const own = usable.filter(({ extras: [, elo] }) => elo >= band.min_elo && elo < band.min_elo + 200);
    const [train, heldOut] = [true, false].map((wanted) => own.filter((row) => (row.split === 'train') === wanted));
    const games = [...new Set(own.map((row) => row.source_game_id))].map((id) =>
      own.filter((row) => row.source_game_id === id),
    );
    const residuals = games.map((game) => game.length * (mean(game.map(humanLoss)) - band.human_loss));
    const isTop = (row) =>
      row.teacher_moves.every((move) => move.policy_probability <= playedOf(row).policy_probability);
    expect(band).toMatchObject({
      positions: own.length,
      games: games.length,
      human_loss: expect.closeTo(mean(own.map(humanLoss)), 5),
      human_loss_se: expect.closeTo(
        (Math.hypot(...residuals) / own.length) * Math.sqrt(games.length / (games.length - 1)),
        5,
      ),
      top_move_agreement: mean(own.map((row) => +isTop(row))),
      held_out: { positions: heldOut.length, human_loss: expect.closeTo(mean(heldOut.map(humanLoss)), 5) },
    });
    expect(mean(train.map(policyLoss(band.temperature))) / mean(train.map(humanLoss))).toBeCloseTo(1, 2);
    expect(mean(heldOut.map(policyLoss(band.temperature))) / band.held_out.policy_loss).toBeCloseTo(1, 2);
  }
  expect((await run(['calibrate', folder])).stdout).toMatch(/1400-1599 .* thin/);
});

it('says what to run for a dataset that it cannot use', async () => {
  const refusal = async (source) => (await run(['calibrate', await label(source)], { code: 2 })).stderr;
  expect(await refusal(ratedPlan(2))).toMatch(/--input-plan rated.csv .*--multipv all/);
  expect(await refusal(newFile('p.fen', positions(1)))).toMatch(/lacks played_move[\s\S]*gen-policy plan/);
});
