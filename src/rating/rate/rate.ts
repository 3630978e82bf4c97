// `rate`: a rating for each player, from the probabilities of their own moves.

import { resolve } from 'node:path';
import { COLORS, type Color } from 'chessops/types';
import { opposite } from 'chessops/util';
import { PlayedGame } from '../../chess/played-game.js';
import { trustedPosition } from '../../chess/position.js';
import { type JobContext, withProgress } from '../../context.js';
import { must } from '../../errors.js';
import { isWantedPlayer } from '../../games/players.js';
import type { GameReport } from '../../games/report.js';
import { SPEEDS } from '../../games/speed.js';
import { inOrder } from '../../io/in-order.js';
import { Journal } from '../../io/journal.js';
import { checkPagePath, writePage } from '../../page/page.js';
import { FailureCount, failureOf, orPositionError, type SoFar } from '../../partial.js';
import { HumanModel } from '../../players/human/model.js';
import { type RatingMap, type RatingRange, rangeOfMap, requireRatingMap } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { playerKey } from '../../splits/identity.js';
import { plural } from '../../text.js';
import { groupBy } from '../sides.js';
import { type RatedGames, readGamesToRate } from './games.js';
import { evidenceOfSide, type PlayerRating, PlayerTally, type SideEvidence } from './tally.js';
import type { GameToRate } from './thread.js';

type GameEvidence = [Color, SideEvidence][];

export interface RateOptions extends RatedGames {
  model: string;
  output?: string | undefined;
}

export interface Ratings extends GameReport {
  /** Where the model was validated. */
  range: RatingRange;
  /** In the order of their first moves. */
  players: PlayerRating[];
}

export interface RatePageData extends Pick<Ratings, 'range' | 'players'> {
  warning: string | undefined;
}

function speedWarning(games: readonly GameToRate[], { speeds }: RatingMap): string | undefined {
  const unseen = SPEEDS.filter((speed) => speed !== 'unknown' && !speeds.includes(speed)).flatMap((speed) => {
    const count = games.filter((game) => game.speed === speed).length;
    return count ? plural(count, `${speed} game`) : [];
  });
  if (!unseen.length) return undefined;
  return `the model has not seen the speed of ${unseen.join(' and ')}, so ratings may be off by more than their errors. It knows ${speeds.join(', ')}; --speeds keeps to those.`;
}

/** Of each side that is wanted and makes a move, in the order of their first moves. */
async function evidenceOfGame(
  { startFen, moves }: GameToRate,
  colors: Color[],
  model: HumanModel,
  map: RatingMap,
): Promise<GameEvidence> {
  const own: { game: PlayedGame; uci: string }[] = [];
  let game = PlayedGame.from(trustedPosition(startFen, false));
  for (const uci of moves.split(' ')) {
    if (colors.includes(game.chess.turn)) own.push({ game, uci });
    game = game.after(uci);
  }
  const judged = await Promise.all(own.map(async (move) => ({ ...move, outlook: await model.outlookOf(move.game) })));
  const sides = groupBy(judged, (move) => move.game.chess.turn);
  return Array.from(sides, ([color, side]) => [color, evidenceOfSide(side, map)]);
}

/** Each game's evidence is saved as it is found, so that the same command goes on after a stop. */
async function ratePlayers(
  games: readonly GameToRate[],
  paths: string[],
  wanted: string[] | undefined,
  { model, map }: { model: HumanModel; map: RatingMap },
  context: JobContext,
): Promise<SoFar<PlayerRating[]>> {
  const identity = [model.identity, paths.map((path) => resolve(path)), wanted];
  const journal = await Journal.open<GameEvidence>('rate', identity, context);
  const failures = new FailureCount('game', context.log);
  const tallies = new Map<string, PlayerTally>();
  async function ask([at, game]: [number, GameToRate]) {
    const colors = COLORS.filter((color) => game.names[color] && isWantedPlayer(game.names[color], wanted));
    const work = journal.remember([game.startFen, game.moves, colors], () => evidenceOfGame(game, colors, model, map));
    return { number: at + 1, names: game.names, sides: await orPositionError(work) };
  }
  const work = withProgress(context, { title: 'Rating', unit: 'games', total: games.length }, async (progress) => {
    for await (const { number, names, sides } of inOrder(
      games.entries(),
      ask,
      ({ length }) => length <= model.concurrency,
    )) {
      context.signal.throwIfAborted();
      for (const [color, side] of failures.succeeded(sides) ? sides : []) {
        const name = must(names[color]);
        const tally = tallies.get(playerKey(name)) ?? new PlayerTally(name, map);
        tallies.set(playerKey(name), tally);
        tally.add(side, { game: number, opponent: names[opposite(color)] ?? null });
      }
      progress.advance();
    }
  });
  const failure = (await failureOf(work, context.signal)) ?? failures.error;
  journal.close();
  if (failure && !tallies.size) throw failure;
  return { result: [...tallies.values()].map((tally) => tally.result()), failure };
}

export async function rateGames(paths: string[], options: RateOptions, context: JobContext): Promise<SoFar<Ratings>> {
  const { output, filters, workers } = options;
  if (output !== undefined) await checkPagePath(output, 'rate');
  const file = await readOnnxFile(options.model);
  const map = requireRatingMap(file);
  const range = rangeOfMap(map);
  const { games, report } = await readGamesToRate(paths, options, context);
  if (!games.length) return { result: { range, players: [], ...report }, failure: undefined };
  const speeds = speedWarning(games, map);
  if (speeds) context.log.warn(speeds);
  const model = await HumanModel.open(file, workers, context);
  const rated = await ratePlayers(games, paths, filters.players, { model, map }, context).finally(() => model.close());
  const players = rated.result;
  const warning = [rated.failure && 'these figures are partial: some games were not rated.', speeds]
    .filter(Boolean)
    .join(' Also, ');
  const page: RatePageData = { range, players, warning };
  const isDue = output && players.length && !context.signal.aborted;
  const writing = isDue ? await failureOf(writePage(output, 'rate', page), context.signal) : undefined;
  return { result: { range, players, ...report }, failure: rated.failure ?? writing };
}
