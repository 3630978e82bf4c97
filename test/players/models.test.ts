import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { openModel } from '../../src/players/kinds.js';
import { ENCODINGS } from '../../src/players/model/encodings.js';
import { Vocabulary } from '../../src/players/vocabulary.js';
import { softmax } from '../../src/recipe/policy.js';
import { newFile, newPath, QUIET, randomGame, run } from '../support/index.js';
import { boardModel, HIDDEN, movesModel, times, weightsOf } from '../support/onnx.js';
import { played } from '../support/played.js';

const { ucis } = randomGame(5, 40);
const games = ucis.map((_, plies) => played(ucis.slice(0, plies)));

async function predictAll(path, some) {
  const model = await openModel(path, 1, QUIET);
  return model.predict(some.map((game) => ({ game }))).finally(() => model.close());
}

function expectPolicy({ policy }, game, hidden, vocabulary) {
  const logits = times(hidden, 'out', vocabulary.tokens.length);
  const ids = vocabulary.idsOfMoves(game.position.fen, [...game.legalMoves.keys()], false);
  const legal = ids.map((id) => logits[id]);
  expect([...policy.values()]).toEqual(softmax(legal, 1).map((share) => expect.closeTo(share, 5)));
}

it.each([
  ['board', 'maia2', { metadata: { vocabulary: 'maia2' } }],
  [
    'lc0',
    'lc0',
    {
      metadata: { encoding: null, vocabulary: null },
      planes: 112,
      batch: 1,
      names: ['/input/planes', '/output/policy'],
    },
  ],
])('runs a %s model as its weights say, in any batch', async (encoding, name, options) => {
  const [predictions, vocabulary] = [await predictAll(boardModel(options), games), new Vocabulary(name)];
  for (const at of [0, 7, 39]) {
    const input = ENCODINGS[encoding].encode(games[at]);
    expectPolicy(predictions[at], games[at], times(input, 'in', HIDDEN), vocabulary);
    expect(predictions[at].value).toBeCloseTo(Math.tanh(times(input, 'worth', 1)[0]), 4);
  }
});

it("reads a moves model's logits at the last token, and has none for a set-up position", async () => {
  const vocabulary = new Vocabulary('philidor');
  const [setUp, ...predictions] = await predictAll(movesModel(), [played([], games[9].position.fen), ...games]);
  expect(setUp).toBeUndefined();
  for (const at of [0, 7, 38, 39]) {
    const id = vocabulary.idOfToken(ucis[at - 1] ?? '<bos>');
    const hidden = weightsOf('embedding', 1971 * HIDDEN).subarray(id * HIDDEN, (id + 1) * HIDDEN);
    expectPolicy(predictions[at], games[at], hidden, vocabulary);
  }
});

it.each([
  [/is not a file/, () => 'missing.onnx'],
  [/damaged, or is not an ONNX model/, () => newFile('cut.onnx', readFileSync(boardModel()).subarray(0, 9000))],
  [/damaged, or is not an ONNX model/, () => newFile('empty.onnx', '')],
  [/weights in another file, "\.\.\/secret"/, () => boardModel({ out: { external: '../secret' } })],
  [
    /no gen_policy.encoding in its metadata, where board or tactics or moves or lc0/,
    () => boardModel({ metadata: { encoding: null } }),
  ],
  [/context_length "x" .* a number of tokens/, () => movesModel({ context_length: 'x' })],
  [
    /\[batch, 12, 8, 8\], where the board encoding is one input, float32 \[batch, 16, 8, 8\]/,
    () => boardModel({ planes: 12 }),
  ],
  [/gives "logits".* where "policy", float32 \[batch, 1858\]/, () => boardModel({ names: ['board', 'logits'] })],
  [/\[1, 1968\].*\[1, 1858\]/, () => boardModel({ width: 1968 })],
  [/gives NaN, not a finite number, in policy for rnbq/, () => boardModel({ out: { fill: Number.NaN } })],
])('refuses a model with %s', async (message, make) => {
  const { stderr } = await run(['match', make(), 'random', '--workers', 1], { code: 2 });
  expect(stderr).toMatch(message);
});

it('says how legal a policy is before the mask only if the model learned without one', async () => {
  const legalityOf = async (path) => (await predictAll(path, [played()]))[0].legalProbability;
  expect(await legalityOf(boardModel())).toBeUndefined();
  for (const path of [boardModel({ metadata: { unmasked: 'true' } }), movesModel()])
    expect(await legalityOf(path)).toBeGreaterThan(0);
});

it('uses onnxruntime-node where it is installed, and names it if it is broken', async () => {
  const play = (code, options) => {
    const env = { NODE_PATH: dirname(newFile('onnxruntime-node.js', code)) };
    return run(['match', boardModel(), 'random', '--games', 2, '--workers', 1], { env, ...options });
  };
  const [used, web] = [newPath(), createRequire(import.meta.url).resolve('onnxruntime-web')];
  await play(
    `require('fs').writeFileSync(${JSON.stringify(used)}, ''); module.exports = require(${JSON.stringify(web)});`,
  );
  expect(existsSync(used)).toBe(true);
  expect((await play("require('no-such-binding');", { code: 1 })).stderr).toMatch(/onnxruntime-node cannot be loaded/);
});

it('reads a policy that has been through a softmax as probabilities', async () => {
  const [plain, softened] = await Promise.all(
    ['Identity', 'Softmax'].map(async (last) => {
      const model = await openModel(boardModel({ last }), 1, QUIET);
      const [{ policy }] = await model.predict([{ game: played('e4 d5') }]).finally(() => model.close());
      return [...policy.values()];
    }),
  );
  expect(Math.max(...plain)).toBeGreaterThan(1.5 / plain.length);
  expect(softened).toEqual(plain.map((share) => expect.closeTo(share, 5)));
});
