import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { centipawnsOf } from '../../src/chess/score.js';
import { openModel } from '../../src/players/kinds.js';
import { readOnnxFile } from '../../src/players/model/onnx-file.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { qValue } from '../../src/recipe/policy.js';
import {
  hashOf,
  label,
  newFile,
  newPath,
  pgnOf,
  QUIET,
  ROOT,
  randomGame,
  rowsOf,
  run,
  runJson,
  tableOf,
} from '../support/index.js';
import { played } from '../support/played.js';
import { canTrain, PYTHON, PYTHON_ENV } from '../support/python.js';

const DATA = newPath();
const env = { ...process.env, DATA, ...PYTHON_ENV };
const python = (...args) => promisify(execFile)(PYTHON, args.map(String), { env, cwd: ROOT, maxBuffer: 1 << 26 });
const modelOf = (network) => join(DATA, network, 'model.onnx');

const centred = (numbers) => numbers.map((number) => number - Math.max(...numbers));

/** The mask keeps the differences of the legal moves' logits. `placesOf` says where those are among a game's. */
async function expectLogits(network, placesOf, games, allLogits) {
  const model = await openModel(modelOf(network), 1, QUIET);
  const predictions = await model.predict(games.map((game) => ({ game }))).finally(() => model.close());
  expect(games.length).toBeGreaterThan(20);
  for (const [at, { policy }] of predictions.entries()) {
    const theirs = centred(placesOf(games[at]).map((place) => allLogits[at][place]));
    expect(centred([...policy.values()].map(Math.log))).toEqual(theirs.map((logit) => expect.closeTo(logit, 3)));
  }
  return predictions;
}

const idsIn = (name) => (game) =>
  new Vocabulary(name).idsOfMoves(game.position.fen, [...game.legalMoves.keys()], false);

/** An export has the moves in the order of their ids. */
function placesInExport(game) {
  const ids = idsIn('lc0')(game);
  return ids.map((id) => ids.filter((other) => other < id).length);
}

describe.runIf(canTrain)('the Python package', () => {
  let dataset;
  let outputs;
  const plan = newPath('plan.parquet');

  beforeAll(async () => {
    mkdirSync(DATA);
    const tagsOf = (seed) => ({
      Result: ['1-0', '0-1', '1/2-1/2', '*'][seed % 4],
      WhiteElo: 1000 + seed,
      BlackElo: 900,
    });
    const games = Array.from({ length: 48 }, (_, seed) => pgnOf(randomGame(seed, 40 + seed).sans, tagsOf(seed)));
    const source = [newFile('games.pgn', games.join('')), '--splits', '4,1,0'];
    await run(['tokenize', ...source, '--with', 'ratings,result', '--output', join(DATA, 'tokens')]);
    await run(['tokenize', ...source, '--split-seed', 1, '--output', join(DATA, 'reseeded')]);
    await run(['plan', ...source, '--per-game', 5, '--history', '--output', plan]);
    dataset = await label(plan, [
      '--stockfish',
      'bundled',
      '--multipv',
      1,
      '--nodes',
      300,
      '--workers',
      1,
      '--shard-rows',
      50,
    ]);
    const all = ['--with', 'board,scores,wdl,played_move_id,outcome,features'];
    await run(['export', dataset, '--vocab', 'lc0', ...all, '--output', join(DATA, 'export')]);
    await run(['export', dataset, '--vocab', 'chessbench', '--output', join(DATA, 'plain')]);
    // One process trains them all, since PyTorch takes longer to start than they do to learn.
    outputs = JSON.parse((await python('test/python/students.py')).stdout);
  });

  it('trains models that learn, and that evaluate scores as the training loop does', async () => {
    const scored = (network, split) => runJson(['evaluate', dataset, '--model', modelOf(network), '--split', split]);
    expect((await scored('board', 'train')).top_move_agreement).toBeGreaterThan(0.4);
    expect((await scored('moves', 'train')).legal_probability).toBeGreaterThan(0.1);
    const weighted = await scored('board', 'validation');
    expect(weighted.kl).toBeCloseTo(outputs.results.board.validation.kl, 1);
  });

  it("takes the manual's own network through to evaluate and match", async () => {
    expect(outputs.manual.trim().split('\n').length).toBeLessThanOrEqual(15);
    const { kl } = await runJson(['evaluate', dataset, '--model', modelOf('mine'), '--split', 'validation']);
    expect(kl).toBeCloseTo(outputs.results.mine.validation.kl, 1);
    expect((await runJson(['match', modelOf('mine'), 'random', '--games', 2, '--workers', 1])).games).toBe(2);
  });

  it('names the datasets that a model has learned', async () => {
    const { metadata } = await readOnnxFile(modelOf('mine'));
    expect(metadata.get('gen_policy.trained_on')).toBe(hashOf(join(dataset, 'manifest.json')));
  });

  it('writes a human model that is not yet calibrated', async () => {
    expect((await run(['uci', '--elo', 1500, '--model', modelOf('human')], { code: 2 })).stderr).toMatch(/--fit bot/);
  });

  it('gives the same logits in PyTorch and in our runtime', async () => {
    const { rows: indexes, boards, game, moves, human } = outputs;
    const rows = await rowsOf(dataset);
    const positions = indexes.map((index) => played([], rows[index].fen));
    for (const [network, [logits, values]] of Object.entries<number[][]>(boards)) {
      const predictions = await expectLogits(network, idsIn('lc0'), positions, logits);
      expect(predictions.map(({ value }) => value)).toEqual(values.map((value) => expect.closeTo(value, 4)));
    }
    const [logits, values, utility, utilities] = outputs.tactics;
    for (const [at, own] of (await expectLogits('board', placesInExport, positions, logits)).entries()) {
      const ofMoves = placesInExport(positions[at]).map((place) => utilities[at][place]);
      expect([own.value, own.utility, ...own.utilities.values()]).toEqual(
        [values[at], utility[at], ...ofMoves].map((number) => expect.closeTo(number, 3)),
      );
      expect(own.value).toBeCloseTo(qValue({ cp: centipawnsOf(own.utility) }, 600), 4);
    }
    const games = moves.moves.map((_, plies) => played(game.slice(0, plies)));
    for (const [network, logits] of Object.entries(moves))
      await expectLogits(network, idsIn('philidor'), games, logits);

    // A human model searches each position again, and must find the features that were exported.
    const planned = await tableOf(plan);
    const queries = indexes.map((index) => ({ game: played(planned[index].history), rating: 2100 }));
    const model = await openModel(modelOf('human'), 1, QUIET);
    const policies = (await model.predict(queries).finally(() => model.close())).map(({ policy }) =>
      [...policy.values()].sort((a, b) => a - b),
    );
    expect(policies).toEqual(human.map((policy) => policy.map((share) => expect.closeTo(share, 4))));
  });

  it('halves the file of a model, which then predicts nearly the same', async () => {
    const halved = newPath('halved.onnx');
    await python('-m', 'gen_policy.halve', modelOf('board'), halved);
    expect(readFileSync(halved).length).toBeLessThan(0.75 * readFileSync(modelOf('board')).length);
    const [whole, half] = await Promise.all(
      [modelOf('board'), halved].map(async (path) => {
        const model = await openModel(path, 1, QUIET);
        const [{ policy }] = await model.predict([{ game: played('e4 d5') }]).finally(() => model.close());
        return [...policy.values()];
      }),
    );
    expect(half).toEqual(whole.map((share) => expect.closeTo(share, 2)));
  });

  it('writes no path of the training machine into a model', () => {
    for (const network of ['board', 'moves', 'mine'])
      expect(readFileSync(modelOf(network), 'latin1')).not.toContain('.py');
  });

  it('passes its own tests of loaders, networks, training and ranks', async () => {
    const { stderr } = await python('-m', 'unittest', 'discover', '-s', 'test/python');
    expect(stderr).toMatch(/Ran [1-9]\d+ tests.*\n\nOK\n$/);
  });
});
