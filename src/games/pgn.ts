// Finds games in PGN that is held as Latin-1 text, one character per byte. It only locates things, which is what
// lets most games of a dump be dismissed unparsed; chessops's parser builds a tree of every game.

import { findTag, mayHideTag, oddTagAt, plainTagAt, type Tag, tagValue, VITAL_TAGS } from './tags.js';

export const MAX_GAME_BYTES = 1 << 20;
/** A comment that quotes tags must close within this much after them. Otherwise its brace counts as lost. */
export const QUOTE_BYTES = 1 << 16;

export interface RawGame {
  /** Values are undecoded bytes. */
  tags: Map<string, string>;
  /** One game's moves, or those of several that have no tags between them. */
  movetext: string;
  /** Offsets in the text. */
  start: number;
  movesStart: number;
  /** Text that makes it unclear which tags are this game's. */
  doubt?: string;
}

const RESULT = '(?:1-0|0-1|1/2(?:-1/2)?|0[.,]5-0[.,]5|\\*)';
const MOVE = '(?:[KQRBN]?[a-h]?[1-8]?[x-]?[a-h][1-8]|[O0]-[O0])';
/** A move with which a game can start from the usual position. */
const FIRST_MOVE = '(?:N?(?:[a-h][12]-?)?[a-h][34])(?![\\w-])';
const BLANK_LINE = /\n[ \t\r]*\n|\r[ \t]*\r(?![\r\n])/;
/** Two values for one of these mean that two games have run together. */
const ONE_PER_GAME = [...VITAL_TAGS, 'Event', 'White', 'Black'];

/** The first brace ahead, if it closes a comment. One within a tag's value is no brace. */
function closingBrace(text: string, from: number): number | undefined {
  const ahead = text.slice(from, from + QUOTE_BYTES);
  const braces = /\[\w+ "[^\r\n"]*"\]|([{}])/g;
  if (!ahead.includes('}')) return undefined;
  for (let found = braces.exec(ahead); found; found = braces.exec(ahead))
    if (found[1]) return found[1] === '}' ? from + found.index : undefined;
  return undefined;
}

const GAME_HAS_ENDED = new RegExp(`${RESULT}\\s*$`);

/** The next tag that no comment quotes. A comment that never closes ends there, and so costs one game only. */
function endOfMovetext(text: string, start: number): number {
  for (let from = start; ; ) {
    const end = findTag(text, from);
    const before = text.slice(from, end);
    const isOpen = before.includes('{') && before.lastIndexOf('{') > before.lastIndexOf('}');
    if (!isOpen) return end;
    const ending = GAME_HAS_ENDED.exec(before.slice(-40))?.[0] ?? '';
    const closing = BLANK_LINE.test(ending) ? undefined : closingBrace(text, end);
    if (closing === undefined) return end;
    from = closing;
  }
}

const tagAt = (text: string, at: number): Tag => plainTagAt(text, at) ?? oddTagAt(text, at);

const COMMENTS = /\{[^{}]*\}|^\W*[;%].*/gm;
const HAS_MOVES = new RegExp(`\\d\\.+\\s*(?:[A-Z\\x80-\\xff]{0,4}${MOVE})|^\\W*${MOVE}\\b`, 'm');

/** What stands between a game's tags and further tags: its moves, a stray line, or something that could be either. */
function kindOfGap(gap: string): 'moves' | 'stray' | 'doubt' {
  const bare = gap.replace(COMMENTS, '').trimEnd();
  const [hasMoves, hasEnded] = [HAS_MOVES.test(bare), GAME_HAS_ENDED.test(bare.slice(-40))];
  if (!hasMoves && !hasEnded) return mayHideTag(bare) ? 'doubt' : 'stray';
  return BLANK_LINE.test(gap) || (hasMoves && hasEnded) ? 'moves' : 'doubt';
}

/** Where the next game begins, if a tag that this one already has shows that it had no moves. */
function startOfNext(text: string, at: number, tag: Tag, { tags, start }: RawGame): number | undefined {
  const [first] = tags.keys();
  if (tag.name !== 'Event' && tag.name !== first) return undefined;
  const blanks = [...text.slice(start, tag.end).matchAll(new RegExp(BLANK_LINE, 'g'))];
  const lastBlank = blanks.at(-1)?.index;
  if (lastBlank) return start + lastBlank;
  const isClear = tags.has(plainTagAt(text, tag.end)?.name ?? '') || !VITAL_TAGS.some((name) => tags.has(name));
  return isClear ? at : undefined;
}

/** Reads tags from `start` on, and finds the end of the moves that follow them. */
function readGame(text: string, start: number): RawGame {
  const game: RawGame = { tags: new Map(), movetext: '', start, movesStart: start };
  const { tags } = game;
  for (let at = start; ; ) {
    let tag = plainTagAt(text, at);
    if (!tag) {
      const end = endOfMovetext(text, at);
      const gap = text.slice(at, end);
      tag = end < text.length && (tags.size || end === at) ? tagAt(text, end) : undefined;
      const isBlank = tag && !/[!-~]/.test(gap);
      const kind = isBlank ? 'stray' : !tag || tags.has(tag.name) ? 'moves' : kindOfGap(gap);
      if (!tag || kind === 'moves') return Object.assign(game, { movetext: gap, movesStart: at });
      if (kind === 'doubt') game.doubt ??= gap;
    }
    if (tags.has(tag.name)) {
      const next = startOfNext(text, at, tag, game);
      if (next !== undefined) return Object.assign(game, { movesStart: next });
      const earlier = tagValue(tags, tag.name);
      const later = tagValue(new Map([[tag.name, tag.value]]), tag.name);
      if (earlier && later && earlier !== later && ONE_PER_GAME.includes(tag.name))
        game.doubt ??= text.slice(at, tag.end);
      if (!later) tag.value = tags.get(tag.name) ?? '';
    }
    if (tag.isDoubtful) game.doubt ??= text.slice(at, tag.end);
    tags.set(tag.name, tag.value);
    at = tag.end;
  }
}

const OPENS_GAME = new RegExp(`^\\s*${FIRST_MOVE}`);

/** Whether text without tags or move numbers has a game on each line, and not one game on several. */
function isGamePerLine(text: string): boolean {
  if (text.includes('.')) return false;
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim());
  const ended = lines.filter((line) => GAME_HAS_ENDED.test(line.trimEnd().slice(-10)));
  const isOneGame = ended.length === 1 && ended[0] === lines.at(-1);
  return lines.length > 1 && !isOneGame && 10 * lines.filter((line) => OPENS_GAME.test(line)).length > 9 * lines.length;
}

const VISIBLE = /[!-~]/g;

export function* splitGames(text: string): Generator<RawGame> {
  for (let at = 0; ; ) {
    VISIBLE.lastIndex = at;
    if (!VISIBLE.test(text)) return;
    // Moves may begin with a figurine, so only a tag's start is moved up.
    const game = readGame(text, text[VISIBLE.lastIndex - 1] === '[' ? VISIBLE.lastIndex - 1 : at);
    if (game.tags.size || !isGamePerLine(game.movetext)) yield game;
    else {
      for (const { 0: movetext, index } of game.movetext.matchAll(/[^\r\n]+/g))
        yield { tags: game.tags, movetext, start: game.start + index, movesStart: game.start + index };
    }
    at = game.movesStart + game.movetext.length;
  }
}

const NUMBERED_START = new RegExp(`[\\r\\n](?=1\\. *${FIRST_MOVE})`, 'g');

function* untaggedStarts(text: string): Generator<number> {
  const lineStart = text.search(/[\r\n][^\r\n]/) + 1;
  if (lineStart && isGamePerLine(text.slice(lineStart))) yield lineStart;
  const isPlain = !/[({]/.test(text);
  for (const { index } of text.matchAll(NUMBERED_START)) {
    const before = text.slice(Math.max(0, index - 40), index + 1);
    const gap = before.slice(before.trimEnd().length);
    const followsMoves = /[\w+#*})]\s*$/.test(before);
    if (followsMoves && (isPlain || BLANK_LINE.test(gap) || GAME_HAS_ENDED.test(before))) yield index + 1;
  }
}

/** The text may begin amid a game's tags, so a start counts only after tags and then moves have been seen. */
function* taggedStarts(text: string): Generator<number> {
  for (const { tags, movetext, movesStart } of splitGames(text))
    if (tags.size && kindOfGap(movetext) === 'moves') yield movesStart + movetext.length;
}

/**
 * An offset at which `splitGames` would start a game, in text that may begin anywhere. It leaves `QUOTE_BYTES` after
 * it, since only they can show that it lies in no comment.
 */
export function findGameStart(text: string): number | undefined {
  const hasTags = findTag(text, 0) < text.length;
  for (const start of hasTags ? taggedStarts(text) : untaggedStarts(text)) {
    if (start + QUOTE_BYTES > text.length) break;
    if (closingBrace(text, start) === undefined) return start;
  }
  return undefined;
}
