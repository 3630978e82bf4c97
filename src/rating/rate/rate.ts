// `rate`: a rating for each player, from the probabilities of their own moves.

import { resolve } from 'node:path';
import { COLORS, type Color } from 'chessops/types';
import { opposite } from 'chessops/util';
import { PlayedGame } from '../../chess/played-game.js';
import { trustedPosition } from '../../chess/position.js';
import { type JobContext, withProgress } from '../../context.js';
import { InputError, must } from '../../errors.js';
import type { GameReport } from '../../games/explain.js';
import type { GameFilters } from '../../games/filters.js';
import { GameScan } from '../../games/scan.js';
import { findGameFiles } from '../../games/sources.js';
import { SPEEDS } from '../../games/speed.js';
import { isWantedPlayer } from '../../games/tags.js';
import { inOrder } from '../../io/in-order.js';
import { Journal } from '../../io/journal.js';
import { checkPagePath, writePage } from '../../page/page.js';
import { FailureCount, failureOf, orPositionError, type PartialResult } from '../../partial-result.js';
import { HumanModel } from '../../players/human/model.js';
import type { RatingRange } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { playerKey } from '../../splits/row-origin.js';
import { plural } from '../../text.js';
import { groupBy } from '../bands.js';
import { type RatingMap, rangeOfMap, requireRatingMap } from '../map/rating-map.js';
import { evidenceOfMoves, type GameEvidence, type PlayerRating, PlayerTally } from './tally.js';
import type { GameToRate } from './thread.js';

/** They are held in memory, and take most of a day on two cores. */
const MAX_GAMES = 100_000;
/** Each takes about 5 kB of the result. */
const MAX_PLAYERS = 10_000;

/** In place of the advice that `plan` gives, which names flags that `rate` lacks. */
const ADVICE: Record<string, string> = {
  chess960: 'Only standard chess can be rated.',
  variant: 'Only standard chess can be rated.',
  unnamed: 'Name the players in the White and Black tags.',
};

export interface RateOptions {
  model: string;
  filters: GameFilters;
  maxGames?: number | undefined;
  workers?: number | undefined;
  output?: string | undefined;
}

export interface Ratings extends GameReport {
  /** Where the model was validated. */
  range: RatingRange;
  /** In the order of their first moves. */
  players: PlayerRating[];
}

export interface RatePageData extends Pick<Ratings, 'range' | 'players'> {
  warning: string;
}

/** All are read first, so that a bad file shows before hours of searching. */
async function readGamesToRate(
  paths: string[],
  options: RateOptions,
  context: JobContext,
): Promise<{ games: GameToRate[]; report: GameReport }> {
  const files = await findGameFiles(paths, context.log);
  const { filters } = options;
  const scan = await GameScan.start<GameFilters, GameToRate>('rating/rate/thread.js', options, context);
  const games: GameToRate[] = [];
  const players = new Set<string>();
  function take(kept: GameToRate[]): void {
    for (const game of kept) {
      games.push(game);
      for (const name of Object.values(game.names))
        if (name && isWantedPlayer(name, filters.players)) players.add(playerKey(name));
    }
    if (games.length <= MAX_GAMES && players.size <= MAX_PLAYERS) return;
    const limit = games.length > MAX_GAMES ? plural(MAX_GAMES, 'game') : plural(MAX_PLAYERS, 'player');
    throw new InputError(`the sources have over ${limit}, which is the limit for rating. Add --player or --max-games.`);
  }
  try {
    await scan.runFiles(files, filters, take);
    const copies = new Set<number>();
    const report = await scan.result((game) => copies.add(game));
    for (const [reason, example] of Object.entries(report.rejected_examples))
      example.advice = ADVICE[reason] ?? example.advice;
    return { games: games.filter((_, at) => !copies.has(at)), report };
  } finally {
    await scan.close();
  }
}

function speedWarning(games: readonly GameToRate[], { speeds }: RatingMap): string | undefined {
  const unseen = SPEEDS.filter((speed) => speed !== 'unknown' && !speeds.includes(speed)).flatMap((speed) => {
    const count = games.filter((game) => game.speed === speed).length;
    return count ? plural(count, `${speed} game`) : [];
  });
  if (!unseen.length) return undefined;
  return `the model has not seen the speed of ${unseen.join(' and ')}, so ratings may be off by more than their errors. It knows ${speeds.join(', ')}; --speeds keeps to those.`;
}

/** Of each of `colors` that makes a move, in the order of their first moves. */
async function evidenceOfGame(
  { startFen, moves }: GameToRate,
  colors: Color[],
  model: HumanModel,
  range: RatingRange,
): Promise<[Color, GameEvidence][]> {
  const own: { game: PlayedGame; uci: string }[] = [];
  let game = PlayedGame.from(trustedPosition(startFen, false));
  for (const uci of moves.split(' ')) {
    if (colors.includes(game.chess.turn)) own.push({ game, uci });
    game = game.after(uci);
  }
  const modelled = await Promise.all(own.map(async (move) => ({ ...move, policy: await model.policyOf(move.game) })));
  const byColor = groupBy(modelled, (move) => move.game.chess.turn);
  return Array.from(byColor, ([color, ofColor]) => [color, evidenceOfMoves(ofColor, range)]);
}

/** Each game's evidence is saved as it is found, so that the same command goes on after a stop. */
async function ratePlayers(
  games: readonly GameToRate[],
  paths: string[],
  wanted: string[] | undefined,
  { model, map }: { model: HumanModel; map: RatingMap },
  context: JobContext,
): Promise<PartialResult<PlayerRating[]>> {
  const identity = [model.identity, paths.map((path) => resolve(path)), wanted];
  const journal = await Journal.open<[Color, GameEvidence][]>('rate', identity, context);
  const failures = new FailureCount('game', context.log);
  const tallies = new Map<string, PlayerTally>();
  async function rateGame([at, game]: [number, GameToRate]) {
    const colors = COLORS.filter((color) => game.names[color] && isWantedPlayer(game.names[color], wanted));
    const key = [game.startFen, game.moves, colors];
    const work = journal.remember(key, () => evidenceOfGame(game, colors, model, rangeOfMap(map)));
    return { number: at + 1, ...game, outcome: await orPositionError(work) };
  }
  const rated = inOrder(games.entries(), rateGame, ({ length }) => length <= model.teacher.concurrency);
  const work = withProgress(context, { title: 'Rating', unit: 'games', total: games.length }, async (progress) => {
    for await (const { number, names, date, link, outcome } of rated) {
      context.signal.throwIfAborted();
      for (const [color, evidence] of failures.succeeded(outcome) ? outcome : []) {
        const name = must(names[color]);
        const tally = tallies.get(playerKey(name)) ?? new PlayerTally(name);
        tallies.set(playerKey(name), tally);
        tally.add(evidence, { game: number, opponent: names[opposite(color)] ?? null, date, link });
      }
      progress.advance();
    }
  });
  const failure = (await failureOf(work, context.signal)) ?? failures.error;
  journal.close();
  if (failure && !tallies.size) throw failure;
  return { result: [...tallies.values()].map((tally) => tally.result(map)), failure };
}

export async function rateGames(
  paths: string[],
  options: RateOptions,
  context: JobContext,
): Promise<PartialResult<Ratings>> {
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
  const warnings = [rated.failure && 'these figures are partial: some games were not rated.', speeds];
  const page: RatePageData = { range, players, warning: warnings.filter(Boolean).join(' Also, ') };
  const isDue = output && players.length && !context.signal.aborted;
  const writing = isDue ? await failureOf(writePage(output, 'rate', page), context.signal) : undefined;
  return { result: { range, players, ...report }, failure: rated.failure ?? writing };
}
