// Does the loop of `play` drift? Simulated players are rated against a bot that holds 1500, and one that follows them.

import { PlayedGame } from '../dist/chess/played-game.js';
import { SILENT } from '../dist/context.js';
import { BotLevels, botPrediction } from '../dist/players/human/bot.js';
import { HumanModel } from '../dist/players/human/model.js';
import { readOnnxFile } from '../dist/players/model/onnx-file.js';
import { drawMove, rankedMoves } from '../dist/players/predictor.js';
import { seededRandom } from '../dist/random.js';
import { Scales } from '../dist/rating/map/scales.js';
import { PlaySession } from '../dist/rating/play/session.js';

const PLAYERS = [1000, 1500, 2000, 2300];
const FIXED = 1500;

/** `times` gets the milliseconds from each of the player's moves to the reply. */
async function simulate(bot, rating, held, games, times) {
  const random = seededRandom(`${rating} against ${held}`);
  const session = new PlaySession(bot, { path: 'never written' }, random, () => 0);
  for (let number = 0; number < games; number++) {
    await session.newGame({ color: number % 2 ? 'black' : 'white', clock: '10+5', rating: held });
    for (let { game } = session.view; !game.outcome; { game } = session.view) {
      const prediction = await botPrediction(
        bot.model,
        PlayedGame.standard().replay(game.moves).value,
        bot.levels.at(rating),
      );
      const start = performance.now();
      await session.move(drawMove(rankedMoves(prediction), 1, random), game.id, game.fen);
      times.push(performance.now() - start);
    }
  }
  const { estimate } = session.view;
  return `${estimate.rating} ± ${estimate.statistical_error}, from ${estimate.moves} moves`;
}

export async function measureRating({ games }) {
  const file = await readOnnxFile('human');
  const model = await HumanModel.open(file, 1, {
    log: SILENT,
    signal: new AbortController().signal,
  });
  const curves = { remember: (_, search) => search() };
  const bot = { model, levels: new BotLevels('human', model.record), scales: Scales.of(file), curves };
  const [table, times] = [{}, []];
  for (const rating of PLAYERS) {
    table[`a player at ${rating}`] = {
      [`against ${FIXED}`]: await simulate(bot, rating, FIXED, games, times),
      'against their estimate': await simulate(bot, rating, null, games, times),
    };
  }
  await model.close();
  times.sort((a, b) => a - b);
  const [median, most] = [times[times.length >> 1], times.at(-1)].map(Math.round);
  console.log(
    `Rating a move and replying: ${median} ms at the median, and ${most} ms at most, over ${times.length} moves.`,
  );
  return table;
}
