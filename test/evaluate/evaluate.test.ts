import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { winChance } from '../../src/chess/score.js';
import { scoreOf, topMove } from '../../src/dataset/row.js';
import { writeDurably } from '../../src/io/durable.js';
import { FLOAT32, listOf, STRING, structOf } from '../../src/io/table/columns.js';
import { encodeParquet } from '../../src/io/table/parquet-write.js';
import { readOnnxFile, withMetadata } from '../../src/players/model/onnx-file.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import {
  ENGINES,
  FAKE,
  hashOf,
  label,
  newFile,
  newPath,
  positions,
  QUICK,
  randomGame,
  rowsOf,
  run,
  runJson,
} from '../support/index.js';
import { boardModel, movesModel } from '../support/onnx.js';
import { played } from '../support/played.js';
import { ratedPlan } from '../support/rated-plan.js';
import { foreignFolder, MATE } from '../support/scored-folders.js';

const plan = ratedPlan();
const [dataset, cheap] = [await label(plan), await label(plan, [...QUICK, '--multipv', 1])];
const [rows, cheapRows] = [await rowsOf(dataset), await rowsOf(cheap)];
const mean = (numbers) => expect.closeTo(numbers.reduce((a, b) => a + b) / numbers.length, 4);
const jsonLines = (objects) =>
  newFile(
    'rows.jsonl',
    objects.map((object) => JSON.stringify(object)),
  );
const policyOf = (row) => Object.fromEntries(row.teacher_moves.map((move) => [move.move_uci, move.policy_probability]));
const evaluate = (target, ...flags) => runJson(['evaluate', target, ...flags]);
const failure = async (...args) => (await run(['evaluate', ...args], { code: 2 })).stderr;

function lossOf({ teacher_moves: moves }, uci) {
  const chances = new Map(moves.map((move) => [move.move_uci, 100 * winChance(scoreOf(move))]));
  return Math.max(...chances.values()) - chances.get(uci);
}

const cheapTops = cheapRows.map((row) => topMove(row.teacher_moves).move_uci);
const klOf = (row, other) =>
  Object.entries(policyOf(row)).reduce((sum, [uci, p]) => sum + p * Math.log(p / other[uci]), 0);
const ofCheap = {
  rows: 60,
  games: 11,
  kl: mean(rows.map((row, at) => klOf(row, policyOf(cheapRows[at])))),
  top_move_loss: mean(rows.map((row, at) => lossOf(row, cheapTops[at]))),
  played_move_agreement: mean(rows.map((row, at) => Number(row.extras[0] === cheapTops[at]))),
};

describe('on a dataset', () => {
  it('uses the test split, says so, and finds labels equal to themselves', async () => {
    const { stdout, stderr } = await run(['evaluate', dataset, '--dataset', dataset]);
    expect(stderr).toContain('Using the test split');
    expect(stdout).toMatch(
      /the test split of .*: 6 rows of 1 game\n\n +Uniform\nKL +0\.000 +± \?.*\nTop move agrees +100\.0%/,
    );
  });

  it('measures other labels, by rating band and with the worst rows', async () => {
    const result = await evaluate(dataset, '--dataset', cheap, '--split', 'all', '--by', 'Player Elo', '--worst', 2);
    expect(result).toMatchObject({ ...ofCheap, kl_se: expect.any(Number) });
    expect(result.kl).toBeGreaterThan(0.01);
    const groups = result.by.groups.map(({ group, rows }) => [group, rows]);
    expect(groups).toEqual([
      ['(none)', 1],
      ['1400-1599', 29],
      ['1600-1799', 30],
    ]);
    const losses = rows.map((row, at) => lossOf(row, cheapTops[at])).sort((a, b) => b - a);
    expect(result.worst.map((row) => row.top_move_loss)).toEqual(
      losses.slice(0, 2).map((loss) => expect.closeTo(loss, 6)),
    );
  });

  it('gives the same figures for each form of predictions', async () => {
    const lists = cheapRows.toReversed().map((row) => {
      const game = played([], row.fen);
      const moves = Object.keys(policyOf(row)).map((uci) => game.sanOf(uci));
      return { fen: row.fen.split(' ', 4).join(' '), moves, probabilities: Object.values(policyOf(row)) };
    });
    const parquet = newPath('rows.parquet');
    const { fields } = structOf({ fen: STRING, moves: listOf(STRING), probabilities: listOf(FLOAT32) });
    await writeDurably(
      parquet,
      encodeParquet({ columns: fields, metadata: {}, cell: (row, at) => row[fields[at].name] }, [lists]),
    );
    const objects = jsonLines(
      cheapRows.map((row) => ({ plan_index: row.plan_index, fen: row.fen, policy: policyOf(row) })),
    );
    for (const file of [parquet, objects])
      expect(await evaluate(dataset, '--predictions', file, '--split', 'all')).toMatchObject({
        ...ofCheap,
        legal_top_move: 1,
      });
  });

  it("masks a whole vocabulary's logits, and counts the top moves that were not legal", async () => {
    const vocabulary = new Vocabulary('lc0');
    const file = jsonLines(
      cheapRows.map((row, at) => {
        const logits = new Array(1858).fill(at % 4 ? -99 : 5);
        const ids = vocabulary.idsOfMoves(row.fen, Object.keys(policyOf(row)), false);
        for (const [place, id] of ids.entries()) logits[id] = Math.log(row.teacher_moves[place].policy_probability);
        return { fen: row.fen, logits, value: rows[at].root_value + 0.25 };
      }),
    );
    const result = await evaluate(dataset, '--predictions', file, '--vocab', 'lc0', '--split', 'all');
    expect(result).toMatchObject({ kl: ofCheap.kl, legal_top_move: 0.75, value_error: expect.closeTo(0.25, 5) });
    expect(await failure(dataset, '--predictions', file)).toMatch(/line 1: .* no --vocab is given/);
  });

  it('warns of rows without a prediction', async () => {
    const file = jsonLines(rows.slice(0, 7).map(({ fen, best_move }) => ({ fen, move: best_move })));
    const { stdout, stderr } = await run(['evaluate', dataset, '--predictions', file, '--split', 'all', '--json']);
    expect(stderr).toContain('do not cover 53 rows without a prediction');
    expect(JSON.parse(stdout)).toMatchObject({ rows: 7, skipped_rows: { no_prediction: 53 } });
    expect(JSON.parse(stdout)).not.toHaveProperty('kl');
  });

  it('gives a model the same figures on any number of threads', async () => {
    const flags = ['--model', boardModel(), '--split', 'all', '--workers'];
    const result = await evaluate(dataset, ...flags, 1);
    expect(result.kl).toBeGreaterThan(0.3);
    expect(await evaluate(dataset, ...flags, 2)).toEqual(result);
  });

  it.each([
    [
      /line 2: "NaN" is not a logit/,
      [`{"fen":"${MATE}","move":"a1a8"}`, `{"fen":"${MATE}","moves":["a1a8"],"logits":[NaN]}`],
    ],
    [/line 1: "NaN" is not a probability/, [`{"fen":"${MATE}","policy":{"a1a8":NaN,"a1a2":0.5}}`]],
    [/line 1: "-1" is not a probability/, [`{"fen":"${MATE}","policy":{"a1a8":-1}}`]],
    [/line 1: it has 2 moves, but 1 numbers/, [`{"fen":"${MATE}","moves":["a1a8","a1a2"],"probabilities":[1]}`]],
    [/line 1: it has no "fen"/, ['{"move":"e2e4"}']],
    [/has only 6 rows without a prediction/, [`{"fen":"${MATE}","move":"a1a8"}`]],
  ])('refuses predictions with %s', async (message, lines) => {
    expect(await failure(dataset, '--predictions', newFile('bad.jsonl', lines))).toMatch(message);
  });

  it('refuses what it cannot do', async () => {
    expect(await failure(dataset)).toMatch(/exactly one of --model/);
    expect(await failure(dataset, '--dataset', cheap, '--split', 'dev')).toMatch(/only "train, validation, test"/);
    expect(await failure(dataset, '--dataset', cheap, '--by', 'colour')).toMatch(/no column "colour".*player_elo/);
    expect(await failure(newFile('p.fen', [MATE]), '--dataset', cheap)).toMatch(/nothing to compare with/);
    expect(await failure(await foreignFolder(), '--dataset', cheap)).toMatch(
      /row \d: its teacher_moves are not the legal/,
    );
  });
});

describe('on played moves', () => {
  const { fens, ucis } = randomGame(3, 20);
  const withHistory = fens.map((fen, ply) => ({ fen, played_move: ucis[ply], history: ucis.slice(0, ply) }));

  it('gives a model the history that it needs, and refuses a wrong one', async () => {
    const flags = ['--model', movesModel(), '--workers', 1];
    expect(await failure(plan, ...flags)).toMatch(/reads a game's moves, but .* no history column.*--history/);
    const wrong = jsonLines(withHistory.with(9, { ...withHistory[9], history: ucis.slice(0, 7) }));
    expect(await failure(wrong, ...flags)).toMatch(/row 9: its history does not lead to its fen/);
    const result = await evaluate(wrong, ...flags, '--skip-invalid');
    expect(result).toMatchObject({ split: 'all', rows: 19, skipped_rows: { invalid: 1 } });
    expect(result.played_move_log_likelihood).toBeLessThan(-2);
  });

  it('names an engine that keeps failing', async () => {
    const { stderr } = await run(['evaluate', plan, '--engine', FAKE[1], '--workers', 1], {
      code: 1,
      fake: { fault: 'illegal' },
    });
    expect(stderr).toMatch(/fake-engine.js failed twice on .*illegal move "a1a1"/);
  });
});

describe('on puzzles and suites', () => {
  // After h8g8, White mates with b1b7 g8f8 a1a8.
  const [before, line] = ['7k/8/8/8/8/8/8/RR5K b - - 0 1', ['h8g8', 'b1b7', 'g8f8', 'a1a8']];
  const [first, second] = [1, 3].map((plies) => played(line.slice(0, plies), before).position.fen);
  const twoMates = '5k2/8/8/8/8/8/1Q6/R5KR b - - 0 1';
  const puzzles = (fen, moves) =>
    newFile('puzzles.csv', ['PuzzleId,FEN,Moves,Rating,Themes', `a,${fen},${moves},1234,mate long`]);
  const solved = (target, moves, ...flags) =>
    evaluate(target, '--predictions', jsonLines(Object.entries(moves).map(([fen, move]) => ({ fen, move }))), ...flags);

  it('counts a puzzle only with its whole line', async () => {
    const target = puzzles(before, line.join(' '));
    const right = await solved(target, { [first]: 'b1b7', [second]: 'a1a8' }, '--by', 'themes');
    expect(right).toMatchObject({ solved: 1, by: { groups: [{ group: 'long', solved: 1 }, { group: 'mate' }] } });
    expect(await solved(target, { [first]: 'b1b7', [second]: 'a1a2' }, '--worst', 1)).toMatchObject({
      solved: 0,
      worst: [{ fen: second, move: 'a1a2', expected: 'a1a8' }],
    });
    expect((await solved(target, { [first]: 'a1a7', [second]: 'a1a8' })).solved).toBe(0);
  });

  it('measures the labels of a puzzle whose later positions have no prediction', async () => {
    const labelled = await label(puzzles(before, line.join(' ')));
    const result = await evaluate(labelled, '--dataset', labelled);
    expect([result.rows, result.top_move_agreement, result.solved]).toEqual([1, 1, undefined]);
  });

  it('accepts any mate', async () => {
    const fen = played('Ke8 Qb7 Kf8', twoMates).position.fen;
    const target = puzzles(played('Ke8 Qb7', twoMates).position.fen, 'e8f8 a1a8');
    const shares = [];
    for (const move of ['h1h8', 'h1h7']) shares.push((await solved(target, { [fen]: move })).solved);
    expect(shares).toEqual([1, 0]);
  });

  it('follows bm and am, with a real engine', async () => {
    const hanging = played('e4 e5 Nf3 Qh4').position.fen.split(' ', 4).join(' ');
    const lines = ['bm Nxh4 Nxe5;', 'bm d4;', 'am Nxh4;', 'am a3;', 'bm #1;', 'bm #7;'].map(
      (words) => `${hanging} ${words}`,
    );
    const result = await evaluate(
      newFile('suite.epd', lines),
      '--engine',
      ENGINES[0],
      '--nodes',
      300,
      '--worst',
      9,
      '--workers',
      1,
    );
    expect(result).toMatchObject({ rows: 4, solved: 0.5, skipped_rows: { no_answer: 2 } });
    expect(result.worst.map(({ expected }) => expected)).toEqual(['d2d4', 'not f3h4']);
  });
});

it('measures a model on its own training rows only if asked', async () => {
  const fens = newFile('plan.fen', positions(12));
  const [unsplit, untested] = await Promise.all(
    ['1,0,0', '1,1,0'].map((shares) => label(fens, [...FAKE, '--splits', shares])),
  );
  const file = await readOnnxFile(boardModel());
  const learned = file.metadata.set('gen_policy.trained_on', hashOf(join(unsplit, 'manifest.json')));
  const flags = ['--model', newFile('learned.onnx', withMetadata(file, learned)), '--workers', 1];
  expect(await failure(unsplit, ...flags)).toMatch(/was trained on .*--split train/);
  expect(await evaluate(unsplit, ...flags, '--split', 'train')).toMatchObject({ rows: 12 });
  expect(await evaluate(untested, ...flags)).toMatchObject({ split: 'validation' });
  expect(await evaluate(newFile('suite.epd', [`${MATE} bm Ra8;`]), ...flags)).toMatchObject({ rows: 1 });
});
