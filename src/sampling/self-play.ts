// `--self-play`: games between engines, which depend only on the seed and the engine.

import PQueue from 'p-queue';
import { PlayedGame } from '../chess/played-game.js';
import { type JobContext, withProgress } from '../context.js';
import { must, RunError } from '../errors.js';
import type { GameBatch, TableGame } from '../games/batch.js';
import { Journal } from '../io/journal.js';
import { drawIndex, seededRandom } from '../random.js';
import { qValue, softmax } from '../recipe/policy.js';
import { DEFAULT_RECIPE } from '../recipe/recipe.js';
import type { TeacherPool } from '../teacher/pool.js';
import { startEngines } from '../teacher/start.js';
import type { PlanOptions } from './options.js';

const RECIPE = { ...DEFAULT_RECIPE, nodes: 1000, multipv: 4, pv_plies: 0 };
const OPENING_PLIES = 8;
const MAX_PLIES = 240;
/** Warm enough in the opening that games differ, and later just enough that some are won. */
const TEMPERATURE = { opening: 0.05, later: 0.02 };
const BATCH_GAMES = 256;

async function playGame(pool: TeacherPool, seed: number, index: number): Promise<[result: string, movetext: string]> {
  const random = seededRandom(`${seed}:self-play:${index}`);
  let game = PlayedGame.standard();
  const sans: string[] = [];
  while (!game.ending && sans.length < MAX_PLIES) {
    const { fen } = game.position;
    const result = await pool.label({ fen });
    if (!result.ok) throw new RunError(`self-play stopped at ${fen}: ${result.reason}. Try another --stockfish.`);
    const { searched, unsearched } = result.value;
    const isOpening = sans.length < OPENING_PLIES;
    const moves = isOpening ? [...searched, ...unsearched] : searched;
    const q = moves.map(({ score }) => qValue(score, RECIPE.cp_scale));
    const isMating = 'mate' in must(moves[0]).score;
    const choice = isMating ? 0 : drawIndex(softmax(q, TEMPERATURE[isOpening ? 'opening' : 'later']), random());
    const { uci } = must(moves[choice]);
    sans.push(game.sanOf(uci));
    game = game.after(uci);
  }
  return [game.result, sans.join(' ')];
}

/** Returns the engine's id. */
export async function playGames(
  count: number,
  options: PlanOptions,
  context: JobContext,
  take: (batch: GameBatch) => Promise<void>,
): Promise<string> {
  const { seed } = options;
  const pool = await startEngines({ ...options, recipe: RECIPE, engineOptions: [], positions: count }, context);
  const journal = await Journal.open<[string, string]>('self-play', [pool.build.engine_id, seed], context);
  try {
    await withProgress(context, { title: 'Playing', unit: 'games', total: count }, async (progress) => {
      const queue = new PQueue({ concurrency: 2 * pool.size });
      async function play(index: number): Promise<TableGame> {
        const [result, movetext] = await journal.remember(index, () => queue.add(() => playGame(pool, seed, index)));
        progress.advance();
        return { tags: new Map([['Result', result]]), movetext, line: index };
      }
      for (let first = 0; first < count; first += BATCH_GAMES) {
        const length = Math.min(BATCH_GAMES, count - first);
        await take(await Promise.all(Array.from({ length }, (_, index) => play(first + index))));
      }
    });
    return pool.build.engine_id;
  } finally {
    journal.close();
    await pool.close();
  }
}
