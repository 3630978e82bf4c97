// `match`: pairs of games between two players. Each game is saved as it ends, so the same command goes on after a stop.

import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import PQueue from 'p-queue';
import { type JobContext, withProgress } from '../context.js';
import { must } from '../errors.js';
import { assertWritable } from '../io/files.js';
import { sha256 } from '../io/hash.js';
import { inOrder } from '../io/in-order.js';
import { Journal } from '../io/journal.js';
import { failureOf, type SoFar } from '../partial.js';
import { plural } from '../text.js';
import { type FinishedGame, type GameRecord, type Pairing, playGame } from './game.js';
import { openings } from './openings.js';
import { MatchPgn } from './pgn.js';
import { type Player, type PlayerOptions, type PlayerSpec, startPlayer } from './players.js';
import { type MatchResult, Scoreboard } from './scoreboard.js';

/** Games that may be finished or under way, for each that is played at once, while a long one holds up their order. */
const GAMES_AHEAD = 16;
const FORFEIT_WARNINGS = 5;

export interface MatchOptions extends PlayerOptions {
  games: number;
  seed: number;
  pgn?: string | undefined;
}

interface SavedGames {
  find(number: number): GameRecord | undefined;
  add(game: FinishedGame): void;
  close(): Promise<void> | void;
}

/** In `--pgn`, or else in a journal. */
async function openSavedGames(id: string, path: string | undefined, context: JobContext): Promise<SavedGames> {
  if (path) {
    const pgn = await MatchPgn.open(path, id);
    if (pgn.count)
      context.log.note(`${path} has ${plural(pgn.count, 'game')} of this match, which need not be played again.`);
    return pgn;
  }
  const journal = await Journal.open<GameRecord>('match', id, context);
  return {
    find: (number) => journal.find(number),
    add: ({ number, result, ending, forfeit }) => journal.add(number, { number, result, ending, forfeit }),
    close: () => journal.close(),
  };
}

function* pairings([a, b]: readonly [string, string], { games, seed }: MatchOptions): Generator<Pairing> {
  const starts = openings(seed);
  for (let number = 1; number <= games; number += 2) {
    const opening = starts.next().value;
    yield { number, opening, names: { white: a, black: b } };
    if (number < games) yield { number: number + 1, opening, names: { white: b, black: a } };
  }
}

/** After a failure no game begins. Those that have ended still come, and then the failure is thrown. */
async function* playAll(
  all: Iterable<Pairing>,
  [a, b]: readonly [Player, Player],
  saved: SavedGames,
  seed: number,
  outer: AbortSignal,
): AsyncGenerator<GameRecord> {
  const failed = new AbortController();
  const signal = AbortSignal.any([outer, failed.signal]);
  const queue = new PQueue({ concurrency: Math.min(a.concurrency, b.concurrency) });
  async function play(pairing: Pairing): Promise<GameRecord> {
    signal.throwIfAborted();
    const finished = await a.sitDown((ofA) =>
      b.sitDown((ofB) => {
        const movers = pairing.number % 2 ? { white: ofA, black: ofB } : { white: ofB, black: ofA };
        return playGame(pairing, movers, seed, signal);
      }),
    );
    saved.add(finished);
    return finished;
  }
  async function start(pairing: Pairing): Promise<GameRecord | undefined> {
    // Saved games and two random players wait for nothing, and would let no signal through.
    await setImmediate();
    return (
      saved.find(pairing.number) ?? queue.add(() => play(pairing)).catch((error: unknown) => void failed.abort(error))
    );
  }
  function* untilStopped(): Generator<Pairing> {
    for (const pairing of all) {
      if (signal.aborted) return;
      yield pairing;
    }
  }
  for await (const game of inOrder(untilStopped(), start, ({ length }) => length < GAMES_AHEAD * queue.concurrency))
    if (game) yield game;
  signal.throwIfAborted();
}

function score(games: AsyncIterable<GameRecord>, board: Scoreboard, total: number, context: JobContext): Promise<void> {
  return withProgress(context, { title: 'Playing', unit: 'games', total }, async (progress) => {
    for await (const game of games) {
      board.add(game);
      const { forfeit } = game;
      if (forfeit && board.forfeits.length <= FORFEIT_WARNINGS)
        context.log.warn(`${forfeit.player} loses game ${forfeit.game}: ${forfeit.reason}.`);
      const { wins, draws, losses } = board.counts;
      progress.advance(1, `+${wins} =${draws} -${losses}`);
    }
  });
}

export async function playMatch(
  [first, second]: readonly [PlayerSpec, PlayerSpec],
  options: MatchOptions,
  context: JobContext,
): Promise<SoFar<MatchResult>> {
  if (options.pgn) assertWritable(dirname(options.pgn));
  const players: Player[] = [];
  try {
    for (const spec of [first, second]) players.push(await startPlayer(spec, options, context));
    const names =
      first.name === second.name
        ? ([`${first.name} (A)`, `${second.name} (B)`] as const)
        : ([first.name, second.name] as const);
    // A game does not depend on --games, so a match can be made longer.
    const id = sha256(JSON.stringify([names, players.map(({ identity }) => identity), options.seed])).slice(0, 16);
    const saved = await openSavedGames(id, options.pgn, context);
    const games = playAll(
      pairings(names, options),
      [must(players[0]), must(players[1])],
      saved,
      options.seed,
      context.signal,
    );
    const board = new Scoreboard();
    const stop = await failureOf(score(games, board, options.games, context), context.signal);
    const closing = await failureOf(Promise.resolve(saved.close()), context.signal);
    if (!board.counts.games) throw stop;
    return { result: board.result(), failure: stop ?? closing };
  } finally {
    await Promise.all(players.map((player) => player.close()));
  }
}
