// `rate`: a rating for each player, from the probabilities of their own moves.

import { opposite } from 'chessops/util';
import { curveOfMove } from '../../analysis/rating/curve.js';
import { PlayedGame } from '../../chess/played-game.js';
import { trustedPosition } from '../../chess/position.js';
import { type JobContext, type Progress, withProgress } from '../../context.js';
import { isWantedPlayer } from '../../games/players.js';
import type { GameReport } from '../../games/report.js';
import { SPEEDS } from '../../games/speed.js';
import { inOrder } from '../../io/in-order.js';
import { HumanModel } from '../../players/human/model.js';
import { type RatingMap, type RatingRange, rangeOfMap, requireRatingMap } from '../../players/human/record.js';
import { readOnnxFile } from '../../players/model/onnx-file.js';
import { playerKey } from '../../splits/identity.js';
import { plural } from '../../text.js';
import { checkPagePath, writePage } from '../page.js';
import { type GameChoice, readGamesToRate } from './games.js';
import { type OwnMove, type PlayerRating, PlayerTally } from './tally.js';
import type { GameToRate } from './thread.js';

/** Positions under way for each engine. */
const AHEAD = 8;

export interface RateOptions extends GameChoice {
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

function* ownMoves(
  games: readonly GameToRate[],
  wanted: string[] | undefined,
  progress: Progress,
): Generator<OwnMove & { name: string }> {
  for (const [at, { startFen, moves, names }] of games.entries()) {
    let game = PlayedGame.from(trustedPosition(startFen, false));
    for (const uci of moves.split(' ')) {
      const { turn } = game.chess;
      const name = names[turn];
      if (name && isWantedPlayer(name, wanted))
        yield { name, gameNumber: at + 1, opponent: names[opposite(turn)], game, uci };
      game = game.after(uci);
    }
    progress.advance();
  }
}

export async function rateGames(paths: string[], options: RateOptions, context: JobContext): Promise<Ratings> {
  const { output, filters, workers } = options;
  if (output !== undefined) checkPagePath(output);
  const file = await readOnnxFile(options.model);
  const map = requireRatingMap(file);
  const range = rangeOfMap(map);
  const { games, report } = await readGamesToRate(paths, options, context);
  if (!games.length) return { range, players: [], ...report };
  const warning = speedWarning(games, map);
  if (warning) context.log.warn(warning);
  const tallies = new Map<string, PlayerTally>();
  const model = await HumanModel.open(file, workers, context);
  await withProgress(context, { title: 'Rating', unit: 'games', total: games.length }, async (progress) => {
    const ask = async (move: OwnMove & { name: string }) => ({ move, outlook: await model.outlookOf(move.game) });
    const moves = ownMoves(games, filters.players, progress);
    for await (const { move, outlook } of inOrder(moves, ask, ({ length }) => length < AHEAD * model.width)) {
      const key = playerKey(move.name);
      const tally = tallies.get(key) ?? new PlayerTally(move.name, map);
      tallies.set(key, tally);
      tally.add(move, outlook, curveOfMove(outlook, move.uci));
    }
  }).finally(() => model.close());
  const players = [...tallies.values()].map((tally) => tally.result());
  if (output && players.length) await writePage(output, 'rate', { range, players, warning } satisfies RatePageData);
  return { range, players, ...report };
}
