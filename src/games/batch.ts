// Turns a batch of PGN or of table rows into games, or into the reasons to leave them out.

import { isAscii } from 'node:buffer';
import { parsePosition, START_FEN, trustedPosition } from '../chess/position.js';
import { type GameFilters, needsFen, tagRejection } from './filters.js';
import { type Game, identify, type Place } from './game.js';
import { type MainLine, readMainLine, spellOut } from './movetext.js';
import { type RawGame, splitGames } from './pgn.js';
import { mayHideTag, type Tags, tagValue } from './tags.js';

/** A game that came with its tags apart. Text is held as in PGN, one character per byte. */
export interface TableGame extends Pick<RawGame, 'tags' | 'movetext' | 'doubt'> {
  /** Its line in the file, or else its row. */
  line: number;
  /** Why the row cannot be read. */
  fault?: string;
  /** Seconds left after each move. */
  clocks?: number[];
}

/** Games as they travel to a thread: whole games of PGN, or rows of a table. */
export type GameBatch = Uint8Array | TableGame[];

/** A game that is left out, with as much of it as had been read. */
export interface Rejected extends Pick<Game, 'tags' | 'place'>, Partial<Pick<Game, 'line' | 'start'>> {
  reason: string;
  /** For `bad_tags` the text in doubt; for `bad_fen` and `bad_row` the cause. */
  detail?: string;
}

export const START = trustedPosition(START_FEN, false);
const NO_TAGS: Tags = new Map();
const STARTS_WITH_MOVE = /^([KQRBN]?[a-h]?[1-8]?[a-h][1-8]|OO)/;
const HAS_MOVE_NUMBER = /\d\.\s*([a-hKQRBNO]|\S{1,2}[a-h][1-8])/;

/** Gives the line of each offset in turn, whatever the line ends. Offsets must not go back. */
export function lineCounter(text: string, from: number, firstLine: number): (offset: number) => number {
  const end = text.includes('\n') ? '\n' : '\r';
  let [line, next] = [firstLine, text.indexOf(end, from)];
  return (offset) => {
    for (; next >= 0 && next < offset; line++) next = text.indexOf(end, next + 1);
    return line;
  };
}

function checkGame(tags: Tags, line: MainLine, place: Place, filters: GameFilters): Game | Rejected {
  const reject = (reason: string, detail?: string): Rejected => ({ reason, tags, line, place, detail });
  if (line.fault) return reject(line.fault.startsWith('too_') ? line.fault : 'illegal_move');
  if (!line.plies) return reject('no_moves');
  if (line.plies < (filters.minGamePlies ?? 0) || line.plies > (filters.maxGamePlies ?? Infinity))
    return reject('length');
  const fen = tags.get('FEN') ? (tagValue(tags, 'FEN') ?? '') : undefined;
  const parsed = fen === undefined ? undefined : parsePosition(fen, filters.chess960 === true);
  if (parsed && !parsed.ok) return reject(parsed.reason.includes('Chess960') ? 'chess960' : 'bad_fen', parsed.reason);
  if (!parsed && needsFen(tags)) return reject('bad_fen');
  const start = parsed?.value ?? START;
  // With moves missing, the rest may still be legal, and would give positions that the game never had.
  const lacksMoves =
    line.missingPlies > (start.chess.turn === 'black' ? 1 : 0) || (!parsed && (line.firstNumber ?? 1) > 1);
  if (lacksMoves) return reject('illegal_move');
  const { id, isRespelled } = identify(start, line);
  return { id, isRespelled, tags, start, line, place };
}

const NEXT_FIRST_MOVE = /[\r\n](?=1\. ?[a-hN])|$/g;

/** The games that follow a tagged one with no tags between, or that have none at all. `before` is the tagged one's. */
function* untaggedGames(
  first: Place,
  before: Pick<Game, 'tags' | 'line'> | undefined,
  filters: GameFilters,
  wantsClocks: boolean,
): Generator<Game | Rejected> {
  const { movetext, movesLine } = first;
  const lineAt = movesLine === undefined ? undefined : lineCounter(movetext, first.from, movesLine);
  // These moves may be the tagged game's own, or another line from its position.
  const isInDoubt = before && (!before.line.plies || (before.tags.has('FEN') && !before.line.result));
  const visible = /\S/g;
  for (visible.lastIndex = before?.line.end ?? 0; visible.test(movetext); ) {
    const from = visible.lastIndex - 1;
    const line = readMainLine(movetext, from, wantsClocks);
    NEXT_FIRST_MOVE.lastIndex = line.faultAt;
    // A bracket that never closes costs one game only.
    if (!before && line.fault?.startsWith('open_'))
      line.end = Math.min(line.end, NEXT_FIRST_MOVE.exec(movetext)?.index ?? 0);
    visible.lastIndex = line.end;
    // Text outside any game, such as a title, is no game.
    if (!line.plies || !(STARTS_WITH_MOVE.test(line.moves) || HAS_MOVE_NUMBER.test(movetext.slice(from, line.end))))
      continue;
    const place = { line: lineAt?.(from) ?? first.line, movesLine: lineAt?.(from), movetext, from };
    const reason = isInDoubt ? 'bad_tags' : tagRejection(NO_TAGS, movetext, filters);
    yield reason ? { reason, tags: NO_TAGS, place } : checkGame(NO_TAGS, line, place, filters);
  }
}

/** Whether text between the tags and a `1.` is no game: it has no numbered move, or is one line before a blank one. */
function isStray({ result }: MainLine, text: string): boolean {
  if (result) return false;
  return !HAS_MOVE_NUMBER.test(text) || /^ *\n.+\n\s*\n$/.test(text.replace(/\r\n?/g, '\n'));
}

function* taggedGames(
  source: TableGame,
  first: Place,
  filters: GameFilters,
  wantsClocks: boolean,
): Generator<Game | Rejected> {
  const { tags } = source;
  const { movetext } = first;
  let [line, place] = [readMainLine(movetext, 0, wantsClocks), first];
  while (line.end < movetext.length && isStray(line, movetext.slice(place.from, line.end))) {
    const movesLine = place.movesLine && lineCounter(movetext, place.from, place.movesLine)(line.end);
    [line, place] = [readMainLine(movetext, line.end, wantsClocks), { ...place, movesLine, from: line.end }];
  }
  // A line that is passed over may be a tag that has lost its brackets.
  const stray = movetext.slice(0, Math.max(place.from, movetext.search(/(?:^|\s)1\.|[{;%]|$/)));
  if (stray.length > 8 && mayHideTag(stray)) {
    yield { reason: 'bad_tags', tags, place, detail: stray };
    return;
  }
  if (source.clocks) line.clocks = source.clocks;
  yield checkGame(tags, line, place, filters);
  if (line.end < movetext.length) yield* untaggedGames(place, { tags, line }, filters, wantsClocks);
}

/** For each game of the batch in turn, the game or the reason to leave it out. It returns the number of lines of PGN. */
export function* readGames(
  batch: GameBatch,
  filters: GameFilters,
  wantsClocks: boolean,
): Generator<Game | Rejected, number> {
  const isPlain = !Array.isArray(batch) && isAscii(batch);
  function* gamesOf(source: TableGame, movesLine?: number): Generator<Game | Rejected> {
    const { tags, doubt, fault } = source;
    const place = { line: source.line, movesLine, movetext: source.movetext, from: 0 };
    const reason = fault ? 'bad_row' : doubt ? 'bad_tags' : tags.size && tagRejection(tags, source.movetext, filters);
    if (reason) return yield { reason, tags, place, detail: fault ?? doubt };
    if (!isPlain) place.movetext = spellOut(source.movetext);
    yield* tags.size
      ? taggedGames(source, place, filters, wantsClocks)
      : untaggedGames(place, undefined, filters, wantsClocks);
  }
  if (Array.isArray(batch)) {
    for (const source of batch) yield* gamesOf(source);
    return 0;
  }
  const text = Buffer.from(batch.buffer, batch.byteOffset, batch.length).toString('latin1');
  const lineAt = lineCounter(text, 0, 1);
  for (const { tags, movetext, doubt, start, movesStart } of splitGames(text))
    yield* gamesOf({ tags, movetext, doubt, line: lineAt(start) }, lineAt(movesStart));
  return lineAt(text.length) - 1;
}
