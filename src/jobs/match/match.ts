// `match`: pairs of games between two players, the score, and the Elo difference.

import PQueue from 'p-queue';
import { ClusteredMean } from '../../analysis/clustered-mean.js';
import { type EloEstimate, estimateElo } from '../../analysis/elo.js';
import { type JobContext, type Progress, withProgress } from '../../context.js';
import { must } from '../../errors.js';
import { inOrder } from '../../io/in-order.js';
import { type FinishedGame, type Forfeit, type Pairing, playGame } from './game.js';
import { openings } from './openings.js';
import { checkPgnPath, writePgn } from './pgn.js';
import { type Player, type PlayerOptions, type PlayerSpec, startPlayer } from './players.js';

/** Games that may be finished or under way, for each that is played at once, while a long one holds up their order. */
const GAMES_AHEAD = 16;
const FORFEITS_LISTED = 100;
const FORFEIT_WARNINGS = 5;

export interface MatchOptions extends PlayerOptions {
  games: number;
  seed: number;
  pgn?: string | undefined;
}

/** For A. */
export interface MatchResult extends EloEstimate {
  games: number;
  wins: number;
  draws: number;
  losses: number;
  /** The share of the points. */
  score: number;
  score_se: number | null;
  /** Games by how they ended. */
  endings: Record<string, number>;
  /** The first few. */
  forfeits: Forfeit[];
}

class Scoreboard {
  readonly counts = { wins: 0, draws: 0, losses: 0 };
  readonly forfeits: Forfeit[] = [];
  private readonly endings: Record<string, number> = {};
  private readonly pairs = new ClusteredMean();
  private pairPoints = 0;

  constructor(private readonly games: number) {}

  /** In the order of their numbers. */
  add({ number, game, result, forfeit }: FinishedGame): void {
    const isFirst = number % 2 === 1;
    const points = result === '1/2-1/2' ? 0.5 : Number((result === '1-0') === isFirst);
    this.counts[points === 1 ? 'wins' : points ? 'draws' : 'losses']++;
    this.pairPoints = isFirst ? points : this.pairPoints + points;
    if (!isFirst || number === this.games) this.pairs.addCluster(this.pairPoints, isFirst ? 1 : 2);
    const ending = (forfeit ? 'forfeit' : must(game.ending)).replace(/\W/g, '_');
    this.endings[ending] = (this.endings[ending] ?? 0) + 1;
    if (forfeit && this.forfeits.length < FORFEITS_LISTED) this.forfeits.push(forfeit);
  }

  result(): MatchResult {
    const { games, counts, pairs, endings, forfeits } = this;
    const score = { score: must(pairs.mean), score_se: pairs.standardError };
    return { games, ...counts, ...score, ...estimateElo(pairs), endings, forfeits };
  }
}

function* pairings([a, b]: readonly [string, string], { games, seed }: MatchOptions): Generator<Pairing> {
  const starts = openings(seed);
  for (let number = 1; number <= games; number += 2) {
    const opening = starts.next().value;
    yield { number, opening, names: { white: a, black: b } };
    if (number < games) yield { number: number + 1, opening, names: { white: b, black: a } };
  }
}

async function* playAll(
  names: readonly [string, string],
  [a, b]: readonly [Player, Player],
  options: MatchOptions,
  signal: AbortSignal,
): AsyncGenerator<FinishedGame> {
  const queue = new PQueue({ concurrency: Math.min(a.width, b.width) });
  const play = (pairing: Pairing): Promise<FinishedGame> =>
    a.sitDown((ofA) =>
      b.sitDown((ofB) => {
        const movers = pairing.number % 2 ? { white: ofA, black: ofB } : { white: ofB, black: ofA };
        return playGame(pairing, movers, options.seed, signal);
      }),
    );
  try {
    yield* inOrder(
      pairings(names, options),
      (pairing) => queue.add(() => play(pairing)),
      (underway) => underway.length < GAMES_AHEAD * queue.concurrency,
    );
  } finally {
    queue.clear();
  }
}

async function record(
  games: AsyncIterable<FinishedGame>,
  options: MatchOptions,
  progress: Progress,
  { log }: JobContext,
): Promise<MatchResult> {
  const board = new Scoreboard(options.games);
  function score(finished: FinishedGame): void {
    board.add(finished);
    const { forfeit } = finished;
    if (forfeit && board.forfeits.length <= FORFEIT_WARNINGS)
      log.warn(`${forfeit.player} loses game ${forfeit.game}: ${forfeit.reason}.`);
    const { wins, draws, losses } = board.counts;
    progress.advance(1, `+${wins} =${draws} -${losses}`);
  }
  if (options.pgn) await writePgn(options.pgn, games, score);
  else for await (const finished of games) score(finished);
  return board.result();
}

export async function playMatch(
  [first, second]: readonly [PlayerSpec, PlayerSpec],
  options: MatchOptions,
  context: JobContext,
): Promise<MatchResult> {
  if (options.pgn) await checkPgnPath(options.pgn);
  const players: Player[] = [];
  try {
    for (const spec of [first, second]) players.push(await startPlayer(spec, options, context));
    const names =
      first.name === second.name
        ? ([`${first.name} (A)`, `${second.name} (B)`] as const)
        : ([first.name, second.name] as const);
    const games = playAll(names, [must(players[0]), must(players[1])], options, context.signal);
    return await withProgress(context, { title: 'Playing', unit: 'games', total: options.games }, (progress) =>
      record(games, options, progress, context),
    );
  } finally {
    await Promise.all(players.map((player) => player.close()));
  }
}
