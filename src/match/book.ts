// `--openings`: the positions of an EPD file or any other list, or the games of a PGN file, as the starts of a match.

import { spellMove } from '../chess/moves.js';
import { PlayedGame } from '../chess/played-game.js';
import { parsePosition, trustedPosition, withoutClocks } from '../chess/position.js';
import type { JobContext } from '../context.js';
import { fail, InputError, must, ok, type Result } from '../errors.js';
import { type Rejected, readGames } from '../games/batch.js';
import { explain } from '../games/explain.js';
import { type Game, playMainLine } from '../games/game.js';
import { gamesIn } from '../games/read.js';
import { findSourceFiles, recordFiles, type SourceFile } from '../games/sources.js';
import { tagValue } from '../games/tags.js';
import { Plan } from '../plan/plan.js';
import { placeOfRow } from '../plan/row.js';
import { plural } from '../text.js';

export interface Book {
  /** Of the file's bytes, for the match's id. */
  digest: string;
  /** In the order of the file. No two end in the same position. */
  openings: { fen: string; moves: string[]; hasStandardStart: boolean }[];
}

/** With its place in the file. */
type Entry = [place: string, opening: Result<PlayedGame>];

async function* listed({ path, member }: SourceFile, { signal }: JobContext): AsyncGenerator<Entry> {
  const plan = await Plan.open(path, { chess960: false, member, isSource: true, isCompared: true }, signal);
  for await (const rows of plan.read([{ first: 0, end: plan.rows }])) {
    for (const row of rows)
      yield [placeOfRow(row), 'fen' in row ? ok(PlayedGame.from(trustedPosition(row.fen, false))) : fail(row.reason)];
  }
}

function openingOf(game: Game | Rejected): [line: number, opening: Result<PlayedGame>] {
  if ('reason' in game) {
    // A book may give a position by its FEN tag alone.
    const fen = game.reason === 'no_moves' && tagValue(game.tags, 'FEN');
    const start = fen ? parsePosition(fen, false) : fail(explain(game).cause);
    return [explain(game).line, start.ok ? ok(PlayedGame.from(start.value)) : start];
  }
  const moves: string[] = [];
  if (playMainLine(game, (chess, move) => moves.push(spellMove(chess, move, false))))
    return [game.place.line, PlayedGame.from(game.start).replay(moves)];
  return openingOf({ ...game, reason: 'illegal_move' });
}

async function* played(file: SourceFile, { signal }: JobContext): AsyncGenerator<Entry> {
  const { hasRows, batches } = gamesIn(file, () => undefined, signal);
  let lines = 0;
  for await (const batch of batches) {
    const games = readGames(batch, {}, false);
    let next = games.next();
    for (; !next.done; next = games.next()) {
      const [line, opening] = openingOf(next.value);
      yield [`${hasRows ? 'row' : 'line'} ${lines + line}`, opening];
    }
    lines += next.value;
  }
}

/** Reads no further than the first `most` openings. */
export async function readBook(path: string, most: number, context: JobContext): Promise<Book> {
  const files = await findSourceFiles(path, context.log);
  const found = new Map<string, Book['openings'][number]>();
  let repeats = 0;
  for (const file of files) {
    for await (const [place, opening] of (file.kind === 'positions' ? listed : played)(file, context)) {
      if (found.size === most) break;
      const fault = opening.ok
        ? opening.value.ending && `the game is over, by ${opening.value.ending}`
        : opening.reason;
      if (fault || !opening.ok)
        throw new InputError(`${file.path}, ${place}: ${fault}. Correct or remove that opening.`);
      const { position, start, history, hasStandardStart } = opening.value;
      if (found.has(withoutClocks(position.fen))) repeats++;
      else found.set(withoutClocks(position.fen), { fen: start.fen, moves: history, hasStandardStart });
    }
  }
  if (!found.size) throw new InputError(`${path} holds no opening. Give EPD, FENs or PGN.`);
  if (repeats)
    context.log.note(`${plural(repeats, 'opening')} of ${path} would repeat an earlier one, so each is used once.`);
  const records = await recordFiles(path, files, context.signal);
  return { digest: records.map(({ sha256 }) => sha256).join(), openings: [...found.values()] };
}

/** Round and round. */
export function* openingsOf({ openings }: Book): Generator<PlayedGame, never> {
  for (;;) {
    for (const { fen, moves } of openings) {
      const game = PlayedGame.from(trustedPosition(fen, false)).replay(moves);
      yield must(game.ok ? game.value : undefined);
    }
  }
}
