import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parsePlayer } from '../../src/players/kinds.js';
import { drawMove, rankedMoves } from '../../src/players/predictor.js';
import { FAKE, newFile, newPath, QUIET, run } from '../support/index.js';
import { boardModel } from '../support/onnx.js';
import { played } from '../support/played.js';

it.each([
  ['board', 'model'],
  ['human', 'model'],
  ['human@1500', 'bot'],
  ['random', 'random'],
  ['bundled@1400', 'engine'],
  [FAKE[1], 'engine'],
])('takes %s for a player of the family %s', async (name, family) => {
  expect(await parsePlayer(name, {})).toMatchObject({ name, family });
});

it('takes only the family that a flag asks for, and then a model under any name', async () => {
  const path = newFile('student.bin', readFileSync(boardModel()));
  expect(await parsePlayer(path, {}, 'model')).toMatchObject({ family: 'model' });
  await expect(parsePlayer(path, {})).rejects.toThrow(/neither executable nor named .onnx/);
  await expect(parsePlayer('random', {}, 'model')).rejects.toThrow(/the model random is not a file/);
  await expect(parsePlayer('board', {}, 'engine')).rejects.toThrow(/--engine board is not an executable file/);
});

it('lets the random player move as its policy says', async () => {
  const { predictor, temperature, withMover } = await (await parsePlayer('random', {})).start(QUIET);
  const game = played('e4');
  const [prediction] = await predictor.predict([{ game }]);
  for (const random of [() => 0, () => 0.33, () => 0.999]) {
    const { value } = await withMover((mover) => mover(game, random));
    expect(value).toBe(drawMove(rankedMoves(prediction), temperature, random));
  }
});

it('keeps the ids of stored matches', async () => {
  const pgn = newPath('games.pgn');
  await run(['match', 'random', 'random', '--games', 1, '--pgn', pgn]);
  expect(readFileSync(pgn, 'utf8')).toContain('[MatchId "22392e4119a736d9"]');
});
