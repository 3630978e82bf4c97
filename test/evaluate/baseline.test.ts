import { expect, it } from 'vitest';
import { ENGINES, label, newFile, rowsOf, run, runJson } from '../support/index.js';
import { boardModel } from '../support/onnx.js';
import { played } from '../support/played.js';
import { MATE } from '../support/scored-folders.js';

/** Every move of the first wins, and the last has only one. */
const FENS = [
  '8/8/8/4k3/8/8/8/KQQQ4 w - - 0 1',
  MATE,
  played('e4 e5 Nf3 Qh4').position.fen,
  '8/8/8/8/8/1k6/7r/K7 w - - 0 1',
];
const dataset = await label(newFile('plan.fen', FENS), ['--stockfish', ENGINES[0], '--nodes', 300]);
const rows = await rowsOf(dataset);
const mean = (of) => expect.closeTo(rows.reduce((sum, row) => sum + of(row), 0) / rows.length, 5);
const evaluate = (...flags) => runJson(['evaluate', dataset, '--split', 'all', ...flags]);
const predictions = (of) =>
  newFile(
    'rows.jsonl',
    rows.map((row) => JSON.stringify({ fen: row.fen, ...of(row) })),
  );

it('gives a uniform policy its own figures as the baseline, and every move an equal chance to be the top one', async () => {
  const uniform = predictions(({ legal_moves: moves }) => ({ moves, logits: moves.map(() => 0), value: 0 }));
  const { baseline, kl, expected_loss, value_error, by } = await evaluate('--predictions', uniform, '--by', 'phase');
  expect(baseline).toMatchObject({
    rows: 4,
    kl: expect.closeTo(kl, 5),
    expected_loss: expect.closeTo(expected_loss, 4),
    top_move_loss: expect.closeTo(expected_loss, 4),
    value_error,
    best_move_agreement: mean((row) => 1 / row.legal_moves.length),
  });
  expect(baseline).not.toHaveProperty('legal_top_move');
  expect(by.groups.map((group) => group.baseline.rows)).toEqual(by.groups.map((group) => group.rows));
});

it('counts agreement with best_move, missed mates and flat rows', async () => {
  const best = await evaluate(
    '--predictions',
    predictions((row) => ({ move: row.best_move })),
  );
  expect(best).toMatchObject({ best_move_agreement: 1, missed_mate_rate: 0, flat_rows: 1 });
  expect(best.missed_mate_rate_rows).toBeLessThan(3);
  expect(best.baseline).not.toHaveProperty('kl');
  const worst = await evaluate(
    '--predictions',
    predictions((row) => ({ move: row.teacher_moves.at(-1).move_uci })),
  );
  expect(worst).toMatchObject({ best_move_agreement: 0.25, missed_mate_rate: 1 });
  expect((await runJson(['stats', dataset])).flat_rows).toBe(1);
});

it("prints the baseline beside each figure, and knows a random mover's chance in a puzzle", async () => {
  const { stdout } = await run(['evaluate', dataset, '--model', boardModel()]);
  expect(stdout).toMatch(/Too flat .*: 1 row\n\n +Uniform\nKL +[\d.]+ +± [\d.]+ +[\d.]+ +nats/);
  expect(stdout).not.toContain('before masking');
  const [fen, line] = ['2r3k1/5ppp/8/8/8/8/4R3/K3R3 b - - 0 1', ['c8d8', 'e2e8', 'd8e8', 'e1e8']];
  const puzzle = newFile('puzzle.csv', ['PuzzleId,FEN,Moves', `a,${fen},${line.join(' ')}`]);
  const choices = [1, 3].map((plies) => played(line.slice(0, plies), fen).legalMoves.size);
  const { baseline } = await runJson(['evaluate', puzzle, '--model', boardModel()]);
  expect(baseline.solved).toBeCloseTo(1 / (choices[0] * choices[1]), 6);
});
