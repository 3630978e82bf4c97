// Finds games in PGN that is held as Latin-1 text, one character per byte. It only locates things, which is what
// lets most games of a dump be dismissed unparsed; chessops's parser builds a tree of every game.

export const MAX_GAME_BYTES = 1 << 20;

export interface RawGame {
  /** Values are undecoded bytes. */
  tags: Map<string, string>;
  /** One game's moves, or several if only results part them. */
  movetext: string;
}

const BOM = '(?:\\xef\\xbb\\xbf)?';
const TAG_START = `${BOM}[ \\t]*\\[[ \\t]*[A-Za-z]\\w*[ \\t]*"`;
/** A value ends at the quote that ends the tag, so that unescaped quotes and backslashes within it do no harm. */
const TAG = /\s*\[[ \t]*(\w+)[ \t]*"([^\r\n]*?)"[ \t]*\](?=[ \t]*(?:[\r\n[\d*{;]|$))/y;
/** What may stand before a tag. It is skipped piece by piece: repeating a group would overflow the stack. */
const FILLER = /\s*(?:\xef\xbb\xbf|[%;][^\r\n]*[\r\n])/y;
const BROKEN_TAG = /\s*(?:\xef\xbb\xbf[ \t]*)?\[[ \t]*[A-Za-z]\w*[ \t]*"[^\r\n]*/y;
/** A tag line starts a game even inside a comment, so that a lost brace costs one game only. */
const NEXT_TAGS = new RegExp(`(?:[\\r\\n]|(?<=1-0|0-1|1/2|\\*)(?=${BOM} ?\\[Event "))(?=${TAG_START})`, 'g');

function tagAt(text: string, start: number): RegExpExecArray | null {
  for (let at = start; ; at = FILLER.lastIndex) {
    TAG.lastIndex = FILLER.lastIndex = at;
    const tag = TAG.exec(text);
    if (tag || !FILLER.test(text)) return tag;
  }
}

export function* splitGames(text: string): Generator<RawGame> {
  for (let at = 0; at < text.length; ) {
    const tags = new Map<string, string>();
    let isNextGame = false;
    for (;;) {
      BROKEN_TAG.lastIndex = at;
      const tag = tagAt(text, at);
      if (tag) {
        // Tags that start over belong to the next game, after one without moves.
        isNextGame = tag[1] === 'Event' && tags.has('Event');
        if (isNextGame) break;
        tags.set(tag[1] as string, tag[2] as string);
        at = TAG.lastIndex;
      } else if (BROKEN_TAG.test(text)) at = BROKEN_TAG.lastIndex;
      else break;
    }
    NEXT_TAGS.lastIndex = at;
    const end = isNextGame ? at : NEXT_TAGS.test(text) ? Math.max(at + 1, NEXT_TAGS.lastIndex) : text.length;
    yield { tags, movetext: text.slice(at, end) };
    at = end;
  }
}

const BEFORE_TAGS = new RegExp(`[\\r\\n](?=${TAG_START})`, 'g');
const BEFORE_UNTAGGED_GAME = /(?:1-0|0-1|1\/2|\*)\s*[\r\n](?=1\.)/g;

/** Judges by whole lines only: the text's first may be the tail of a tag, which can look like anything. */
function endsInMovetext(text: string, end: number): boolean {
  for (let lineEnd = end, at = end - 1; at >= 0; at--) {
    if (text[at] !== '\n' && text[at] !== '\r') continue;
    const line = text.slice(at + 1, lineEnd);
    if (!/^\s*([%;].*)?$/.test(line)) return !/^[^\w{]*\[\s*\w+\s*"|"\s*\]\s*$/.test(line);
    lineEnd = at;
  }
  return false;
}

/** The offset of a game that starts after another one's moves, in text that may begin anywhere. */
export function findGameStart(text: string): number | undefined {
  for (const { index } of text.matchAll(BEFORE_TAGS)) if (endsInMovetext(text, index)) return index + 1;
  const [untagged] = text.search(BEFORE_TAGS) < 0 ? text.matchAll(BEFORE_UNTAGGED_GAME) : [];
  return untagged && untagged.index + untagged[0].length;
}
