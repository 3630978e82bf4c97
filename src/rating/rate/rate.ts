// `rate`: a rating for each player on each scale, from the probabilities of their own moves.

import { resolve } from 'node:path';
import { opposite } from 'chessops/util';
import { PlayedGame } from '../../chess/played-game.js';
import { trustedPosition } from '../../chess/position.js';
import { type JobContext, withProgress } from '../../context.js';
import { must } from '../../errors.js';
import type { GameReport } from '../../games/explain.js';
import type { Speed } from '../../games/speed.js';
import { inOrder } from '../../io/in-order.js';
import { Journal } from '../../io/journal.js';
import { checkPagePath, writePage } from '../../page/page.js';
import { FailureCount, failureOf, orPositionError, type PartialResult } from '../../partial-result.js';
import { HumanModel } from '../../players/human/model.js';
import type { RatingRange } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { plural } from '../../text.js';
import { groupBy } from '../bands.js';
import { Scales } from '../map/scales.js';
import { nameKey } from '../names.js';
import { readGamesToRate } from './read.js';
import { evidenceOfMoves, type GameEvidence, type OwnMove, type PlayerRating, PlayerTally } from './tally.js';
import type { GameToRate } from './thread.js';

/** The model's own search is far too shallow to give advice. */
const ADVICE_BUDGET = { nodes: 100_000, multipv: 1 };

export interface RateOptions {
  model: string;
  player?: string[] | undefined;
  speeds?: Speed[] | undefined;
  maxGames?: number | undefined;
  workers?: number | undefined;
  output?: string | undefined;
  /** With more players than this, no telling move is shown, and so none is searched. */
  mostInFull: number;
}

export interface Ratings extends GameReport {
  /** Of all scales together. */
  range: RatingRange;
  /** In the order of their first moves. */
  players: PlayerRating[];
}

export interface RatePageData extends Pick<Ratings, 'range' | 'players'> {
  warning: string;
}

function speedWarning(games: readonly GameToRate[], scales: Scales): string | undefined {
  const unseen = games.filter(({ pace }) => !scales.ownMap(pace));
  const counts = Array.from(
    groupBy(unseen, ({ pace }) => pace),
    ([pace, { length }]) => plural(length, `${pace} game`),
  );
  return counts.length
    ? `${counts.join(' and ')}: the model has no scale for that speed, so it gives a rougher figure on the nearest one.`
    : undefined;
}

function movesOf({ startFen, moves }: GameToRate): OwnMove[] {
  let game = PlayedGame.from(trustedPosition(startFen, false));
  return (moves ? moves.split(' ') : []).map((uci) => {
    const move = { game, uci };
    game = game.after(uci);
    return move;
  });
}

/** Each side's evidence is saved as it is found, so that the same command goes on after a stop. */
async function ratePlayers(
  games: readonly GameToRate[],
  model: HumanModel,
  scales: Scales,
  journal: Journal<GameEvidence>,
  context: JobContext,
): Promise<PartialResult<PlayerRating[]>> {
  const failures = new FailureCount('game', context.log);
  const tallies = new Map<string, PlayerTally>();
  async function rateGame([at, game]: [number, GameToRate]) {
    const { names, date, link } = game;
    const [map, moves] = [scales.mapFor(game.pace), movesOf(game)];
    const sides = game.sides.map(async ({ color, person }) => {
      const key = JSON.stringify([map.scale, person ?? [at, color]]);
      const name = person ? must(names[color]) : `${color === 'white' ? 'White' : 'Black'} in game ${at + 1}`;
      const tally = tallies.get(key) ?? new PlayerTally(name, map);
      tallies.set(key, tally);
      const own = moves.filter((move) => move.game.chess.turn === color);
      // This comes before any waiting, so that it is always the earliest game in which a choice counts.
      const fresh = own.filter((move) => tally.isNew(move));
      const evidence = await journal.remember(
        [game.startFen, game.moves, fresh.map((move) => moves.indexOf(move))],
        () => evidenceOfMoves(fresh, model, scales.range),
      );
      return { tally, evidence, own, name: { game: at + 1, opponent: names[opposite(color)] ?? null, date, link } };
    });
    return orPositionError(Promise.all(sides));
  }
  const rated = inOrder(games.entries(), rateGame, ({ length }) => length <= model.teacher.concurrency);
  const work = withProgress(context, { title: 'Rating', unit: 'games', total: games.length }, async (progress) => {
    for await (const sides of rated) {
      context.signal.throwIfAborted();
      for (const { tally, evidence, own, name } of failures.succeeded(sides) ? sides : [])
        tally.add(evidence, own.length, name);
      progress.advance();
    }
  });
  const failure = (await failureOf(work, context.signal)) ?? failures.error;
  const result = [...tallies.values()].flatMap((tally) => tally.result() ?? []);
  if (failure && !result.length) throw failure;
  return { result, failure };
}

/** Gives each telling move its `best_move`. */
function advise(players: PlayerRating[], { teacher }: HumanModel, journal: Journal<string>, context: JobContext) {
  const moves = players.flatMap(({ moves_for, moves_against }) => [...moves_for, ...moves_against]);
  const positions = groupBy(moves, ({ fen }) => fen);
  async function search([fen, there]: [string, typeof moves]): Promise<void> {
    const game = PlayedGame.from(trustedPosition(fen, false));
    const best = await journal.remember(fen, async () =>
      game.sanOf(must((await teacher.label(game, ADVICE_BUDGET)).searched[0]).uci),
    );
    for (const move of there) move.best_move = best;
  }
  return withProgress(context, { title: 'Searching', unit: 'positions', total: positions.size }, async (progress) => {
    for await (const _ of inOrder(positions, search, ({ length }) => length <= teacher.concurrency)) {
      context.signal.throwIfAborted();
      progress.advance();
    }
  });
}

export async function rateGames(
  paths: string[],
  options: RateOptions,
  context: JobContext,
): Promise<PartialResult<Ratings>> {
  const { output } = options;
  if (output !== undefined) await checkPagePath(output, 'rate');
  const file = await readOnnxFile(options.model);
  const scales = Scales.of(file);
  const { range } = scales;
  const wanted = { players: options.player?.map(nameKey), speeds: options.speeds ?? scales.speeds };
  const { games, report } = await readGamesToRate(paths, wanted, options, context);
  if (!games.length) return { result: { range, players: [], ...report }, failure: undefined };
  const speeds = speedWarning(games, scales);
  if (speeds) context.log.warn(speeds);
  const identity = [file.sha256, paths.map((path) => resolve(path)), wanted.players];
  const evidence = await Journal.open<GameEvidence>('rate', identity, context);
  const advice = await Journal.open<string>('rate-advice', identity, context, { isQuiet: true });
  const model = await HumanModel.open(file, options.workers, context);
  try {
    const { result: players, failure: partial } = await ratePlayers(games, model, scales, evidence, context);
    const isShown = !context.signal.aborted && players.length <= options.mostInFull;
    const advising = isShown ? await failureOf(advise(players, model, advice, context), context.signal) : undefined;
    const warnings = [partial && 'these figures are partial: some games were not rated.', speeds];
    const page: RatePageData = { range, players, warning: warnings.filter(Boolean).join(' Also, ') };
    const isDue = output && players.length && !context.signal.aborted;
    const writing = isDue ? await failureOf(writePage(output, 'rate', page), context.signal) : undefined;
    return { result: { range, players, ...report }, failure: partial ?? advising ?? writing };
  } finally {
    evidence.close();
    advice.close();
    await model.close();
  }
}
