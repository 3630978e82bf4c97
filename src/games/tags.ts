// One tag of PGN that is held as Latin-1 text: where it starts, where it ends, and its name and value.

import type { Color } from 'chessops/types';
import { FEN_IN_TEXT } from '../chess/position.js';
import { decodeText } from '../io/text/text-file.js';
import { playerKey } from '../splits/row-origin.js';

/** Values are undecoded bytes. */
export type Tags = ReadonlyMap<string, string>;

/** A row would be wrong if one of these were lost or taken from another game. */
export const VITAL_TAGS = ['FEN', 'Variant', 'WhiteElo', 'BlackElo'];
const OTHER_TAGS = 'Event Site White Black Result WhiteTitle BlackTitle TimeControl Termination SetUp'.split(' ');
const USUAL_NAMES = new Map([...VITAL_TAGS, ...OTHER_TAGS].map((name) => [name.toLowerCase(), name]));

/** A blank, a control character or a byte of a wider character, which is often invisible. */
const BLANK = '[^\\r\\n!-~]';
const QUOTE = '(?:"|\\xe2\\x80[\\x9c-\\x9f]|[\\x93\\x94])';
const LINE_START = '(?:^|[\\r\\n])[^\\w\\r\\n{};%()[*"]*';
const QUOTED = `${BLANK}{0,20}[^\\s"'\\]][^\\r\\n"\\]]{0,80}\\s{0,4}${QUOTE}`;
const UNQUOTED = `${BLANK}{0,20}[A-Za-z_-]{3,40}[ \\t:=][^\\r\\n\\]]*\\]`;
/** Files that were joined can have a tag in the middle of a line. */
const WITHIN_LINE = '\\w{1,40} "(?<!(?:;|(?:^|[\\r\\n])%)[^\\r\\n}]{0,999})';
/** It begins with a plain character, which keeps the search fast. A name without its bracket is captured. */
const TAG_START = new RegExp(
  `\\[(?!%\\w+ [^"])(?:(?<=${LINE_START}\\[)(?:${QUOTED}|${UNQUOTED})|${WITHIN_LINE})` +
    `|"(?<=${LINE_START}([A-Za-z]\\w{0,40} )")[^\\r\\n"]*"\\]`,
  'g',
);

/** Where the next tag starts, however it is written, or the text's length. It may lie in a comment. */
export function findTag(text: string, from: number): number {
  TAG_START.lastIndex = from;
  const found = TAG_START.exec(text);
  return found ? Math.max(from, found.index - (found[1]?.length ?? 0)) : text.length;
}

export interface Tag {
  name: string;
  value: string;
  end: number;
  /** It may hide a vital tag, or be one that was cut short. */
  isDoubtful?: boolean;
}

const AFTER_TAG = '(?=[ \\t]*(?:[\\r\\n[\\d*{;]|$))';
const PLAIN_TAG = new RegExp(`\\s*\\[(\\w+) "([^"\\r\\n]*)"\\]${AFTER_TAG}`, 'y');

const usualNames = new Map<string, string>();

/** `fen` is `FEN`, and `White Elo:` is `WhiteElo`. */
function usualName(written: string): string {
  let name = usualNames.get(written);
  if (name === undefined) {
    name = USUAL_NAMES.get(written.toLowerCase().replace(/[^a-z\d]/g, '')) ?? written;
    // A short string is a copy. A longer one would keep its whole batch in memory.
    if (written.length < 13 && usualNames.size < 1000) usualNames.set(written, name);
  }
  return name;
}

/** The tag that follows, if it is written as the standard says. Nearly all are. */
export function plainTagAt(text: string, at: number): Tag | undefined {
  PLAIN_TAG.lastIndex = at;
  const tag = PLAIN_TAG.exec(text);
  return tag ? { name: usualName(tag[1] as string), value: tag[2] as string, end: PLAIN_TAG.lastIndex } : undefined;
}

/** Whether text that is being passed over among the tags may be a vital one. */
export function mayHideTag(text: string): boolean {
  return FEN_IN_TEXT.test(text) || /(^|[^a-z])(fen|variant|(white|black)\W?elo)\W*["':=]/im.test(text);
}

const MAX_WRAPPED_BYTES = 1 << 14;
const CLOSING = `${QUOTE}[^!-~]{0,20}\\]`;
const CLOSINGS = {
  /** Quotes and brackets within the value do no harm, unless what follows them looks like the next thing. */
  likely: new RegExp(`${CLOSING}(?=${BLANK}*(?:[\\r\\n[\\d*{;]|$))`),
  any: new RegExp(CLOSING),
  lineEnd: new RegExp(`${CLOSING}(?=${BLANK}*(?:[\\r\\n]|$))`),
};
const LINE = new RegExp(`[^\\r\\n]*?(?:${CLOSINGS.likely.source}|(?=[\\r\\n])|$)`, 'y');

function endOfOddTag(text: string, start: number): number {
  LINE.lastIndex = start;
  const line = LINE.exec(text)?.[0] ?? '';
  const endOf = (found: RegExpExecArray | null): number | null => found && start + found.index + found[0].length;
  const onLine = endOf(CLOSINGS.likely.exec(line) ?? CLOSINGS.any.exec(line));
  if (onLine) return onLine;
  // A value may be wrapped, but not around another tag.
  const rest = text.slice(start, start + MAX_WRAPPED_BYTES);
  return endOf(CLOSINGS.lineEnd.exec(rest.slice(0, findTag(rest, line.length)))) ?? start + line.length;
}

/** Text as a reader sees it: without invisible characters, and with plain spaces. */
export function visibleText(bytes: string): string {
  if (!/[^ -~]/.test(bytes)) return bytes.trim();
  return decodeText(Buffer.from(bytes, 'latin1'))
    .replace(/(?<!\s)\s*[\r\n]\s*|[\t\p{Zs}]/gu, ' ')
    .replace(/[\p{Cc}\p{Cf}]/gu, '')
    .trim();
}

const QUOTED_PARTS = new RegExp(`^([^]*?)${QUOTE}([^]*?)(${CLOSING}|${QUOTE}[^!-~]*|\\][^!-~]*|)$`);
const UNQUOTED_PARTS = /^([^A-Za-z]*[\w-]*)[\s:=]*'?([^\]]*?)'?(\]|$)/;
/** A value that lacks its end runs on into the next tag. Quotes that are meant to be in it are escaped. */
const SWALLOWED_TAG = /\[ *(fen|variant|(white|black)elo) *"/i;

/** Any other tag, from where `findTag` says that it starts. */
export function oddTagAt(text: string, start: number): Tag {
  const end = endOfOddTag(text, start);
  const written = text.slice(start, end);
  const [, label = '', bytes = '', closing] = QUOTED_PARTS.exec(written) ?? UNQUOTED_PARTS.exec(written) ?? [];
  const name = usualName(label.replace(/^\W+|\W+$/g, ''));
  const isDoubtful = VITAL_TAGS.includes(name) ? !closing || bytes.includes('"') : SWALLOWED_TAG.test(bytes);
  return { name, value: bytes.replace(/(?<![ \t])[ \t]*[\r\n]\s*/g, ' '), end, isDoubtful };
}

/** A tag's value, decoded. Undefined if it is missing or unknown. */
export function tagValue(tags: Tags, name: string): string | undefined {
  const value = visibleText(tags.get(name) ?? '');
  return value && value !== '?' ? value : undefined;
}

/** As `tagValue`, for free text, in which quotes and backslashes are escaped. */
export const unescapedTag = (tags: Tags, name: string): string | undefined =>
  tagValue(tags, name)?.replace(/\\(["\\])/g, '$1');

export function playerOf(tags: Tags, color: Color): string | undefined {
  return unescapedTag(tags, color === 'white' ? 'White' : 'Black');
}

/** White and Black. */
export const playersOf = (tags: Tags): (string | undefined)[] => [playerOf(tags, 'white'), playerOf(tags, 'black')];

/** `wanted` are keys. Without them, anyone is wanted, named or not. */
export function isWantedPlayer(name: string | undefined, wanted: readonly string[] | undefined): boolean {
  return !wanted || (name !== undefined && wanted.includes(playerKey(name)));
}
