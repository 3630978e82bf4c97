// `match`: pairs of games between two players. Each game is saved as it ends, so the same command goes on after a stop.

import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import PQueue from 'p-queue';
import { type JobContext, withProgress } from '../context.js';
import { InputError, must } from '../errors.js';
import { assertWritable } from '../io/files.js';
import { sha256 } from '../io/hash.js';
import { inOrder } from '../io/in-order.js';
import { Journal } from '../io/journal.js';
import { failureOf, type PartialResult } from '../partial-result.js';
import type { NamedPlayer, Player } from '../players/kinds.js';
import { formatCount } from '../text.js';
import { type Book, openingsOf, readBook } from './book.js';
import { type GameRecord, type Pairing, playGame } from './game.js';
import { openings } from './openings.js';
import { MatchPgn } from './pgn.js';
import { type MatchResult, Scoreboard } from './score.js';

/** Games that may be finished or under way, for each that is played at once, while a long one holds up their order. */
const GAMES_AHEAD = 16;
const FORFEIT_WARNINGS = 5;
export const USUAL_GAMES = 100;

export interface MatchOptions {
  games?: number | undefined;
  seed: number;
  pgn?: string | undefined;
  openings?: string | undefined;
}

type Schedule = { games: number; seed: number; book: Book | undefined };

type Names = [a: string, b: string];
type SavedGames = Pick<MatchPgn, 'find' | 'add' | 'close'>;

/** Where games are saved without `--pgn`. */
async function openJournal(id: string, context: JobContext): Promise<SavedGames> {
  const journal = await Journal.open<GameRecord>('match', id, context);
  return {
    find: (number) => journal.find(number),
    add: ({ record }) => journal.add(record.number, record),
    close: async () => journal.close(),
  };
}

function* pairings([a, b]: Names, { games, seed, book }: Schedule, stop: AbortSignal): Generator<Pairing> {
  const starts = book ? openingsOf(book) : openings(seed);
  for (let number = 1; number <= games && !stop.aborted; number += 2) {
    const opening = starts.next().value;
    yield { number, opening, names: { white: a, black: b } };
    if (number < games) yield { number: number + 1, opening, names: { white: b, black: a } };
  }
}

/** After a failure no game begins. Those that have ended still come, and then the failure is thrown. */
async function* playAll(
  names: Names,
  players: readonly Player[],
  saved: SavedGames,
  schedule: Schedule,
  outer: AbortSignal,
): AsyncGenerator<GameRecord> {
  const [a, b] = [must(players[0]), must(players[1])];
  const failed = new AbortController();
  const signal = AbortSignal.any([outer, failed.signal]);
  const queue = new PQueue({ concurrency: Math.min(a.predictor.concurrency, b.predictor.concurrency) });
  async function play(pairing: Pairing): Promise<GameRecord> {
    signal.throwIfAborted();
    const finished = await a.withMover((ofA) =>
      b.withMover((ofB) => {
        const movers = pairing.number % 2 ? { white: ofA, black: ofB } : { white: ofB, black: ofA };
        return playGame(pairing, movers, schedule.seed, signal);
      }),
    );
    saved.add(finished);
    return finished.record;
  }
  async function start(pairing: Pairing): Promise<GameRecord | undefined> {
    // Saved games and two random players wait for nothing, and would let no signal through.
    await setImmediate();
    return (
      saved.find(pairing.number) ?? queue.add(() => play(pairing)).catch((error: unknown) => void failed.abort(error))
    );
  }
  const ahead = GAMES_AHEAD * queue.concurrency;
  for await (const game of inOrder(pairings(names, schedule, signal), start, ({ length }) => length < ahead))
    if (game) yield game;
  signal.throwIfAborted();
}

async function scheduleOf({ games, seed, openings: path }: MatchOptions, context: JobContext): Promise<Schedule> {
  const wanted = games ?? USUAL_GAMES;
  const book = path === undefined ? undefined : await readBook(path, Math.ceil(wanted / 2), context);
  const most = 2 * (book?.openings.length ?? Infinity);
  if (games && games > most)
    context.log.warn(
      `${path} has openings for only ${formatCount(most)} games. They are played again, which narrows no interval.`,
    );
  return { games: games ?? Math.min(wanted, most), seed, book };
}

function refuseSetUps(name: string, { predictor }: Player, book: Book | undefined): void {
  if (predictor.history === 'needed' && book?.openings.some(({ hasStandardStart }) => !hasStandardStart))
    throw new InputError(`${name} reads a game's moves, so it cannot start from a position. Give --openings as PGN.`);
}

export async function playMatch(
  a: NamedPlayer,
  b: NamedPlayer,
  options: MatchOptions,
  context: JobContext,
): Promise<PartialResult<MatchResult>> {
  const { pgn } = options;
  const schedule = await scheduleOf(options, context);
  const { games, seed, book } = schedule;
  const { log, signal } = context;
  if (pgn) assertWritable(dirname(pgn));
  const names: Names = a.name === b.name ? [`${a.name} (A)`, `${b.name} (B)`] : [a.name, b.name];
  const players: Player[] = [];
  try {
    for (const spec of [a, b]) {
      players.push(await spec.start(context));
      refuseSetUps(spec.name, must(players.at(-1)), book);
    }
    const identities = players.map(({ identity }) => identity);
    // A game does not depend on --games, so a match can be made longer.
    const id = sha256(JSON.stringify([names, identities, seed, ...(book ? [book.digest] : [])])).slice(0, 16);
    const saved = pgn ? await MatchPgn.open(pgn, id, log) : await openJournal(id, context);
    const board = new Scoreboard(book?.openings.length);
    const work = withProgress(context, { title: 'Playing', unit: 'games', total: games }, async (progress) => {
      for await (const game of playAll(names, players, saved, schedule, signal)) {
        board.add(game);
        const { forfeit } = game;
        if (forfeit && board.forfeits.length <= FORFEIT_WARNINGS)
          log.warn(`${forfeit.player} loses game ${forfeit.game}: ${forfeit.reason}.`);
        const { wins, draws, losses } = board.counts;
        progress.advance(1, `+${formatCount(wins)} =${formatCount(draws)} -${formatCount(losses)}`);
      }
    });
    const stop = await failureOf(work, signal);
    const closing = await failureOf(saved.close(), signal);
    if (!board.counts.games) throw stop;
    return { result: board.result(), failure: stop ?? closing };
  } finally {
    await Promise.all(players.map(({ predictor }) => predictor.close()));
  }
}
