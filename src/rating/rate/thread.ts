// A thread of `rate`: takes from each game its moves, its speed, and what tells it from other games. Not its ratings.

import { hash } from 'node:crypto';
import { type ByColor, COLORS, type Color } from 'chessops/types';
import { spellMove } from '../../chess/moves.js';
import { type Game, playMainLine } from '../../games/game.js';
import { type GameScanApi, type Kept, scanBatch } from '../../games/scan-batch.js';
import { durationOf, SPEEDS, type Speed, speedOf } from '../../games/speed.js';
import { playerOf, tagValue } from '../../games/tags.js';
import { serve } from '../../io/thread.js';
import { isPlaceholder, nameKey, withoutRating } from '../names.js';
import { type Pace, paceOf } from '../pace.js';

const MAX_NAME = 200;
/** People do play the same short game twice, so a copy must also agree in these. */
const OCCASION = ['Site', 'Date', 'UTCDate', 'UTCTime', 'Round'];
/** The page makes it a link, so it can be nothing else. */
const WEB_ADDRESS = /^https?:\/\/[!-~]{1,200}$/;

export interface Wanted {
  /** Each one's `nameKey`. Without them, everyone is wanted. */
  players: string[] | undefined;
  speeds: Speed[];
}

export interface GameToRate {
  startFen: string;
  /** In UCI, with spaces between them. */
  moves: string;
  names: ByColor<string | undefined>;
  /** Those that are wanted. `person` is a `nameKey`, unless the name tells nobody apart. */
  sides: { color: Color; person: string | undefined }[];
  pace: Pace;
  date: string | null;
  link: string | null;
}

/** Without a time control, Lichess's Event still names the speed, as in "Rated Bullet game". */
function knownSpeed({ tags, place }: Game): Speed {
  const speed = speedOf(tags, place.movetext);
  const words: string[] = tagValue(tags, 'Event')?.toLowerCase().match(/\w+/g) ?? [];
  return speed === 'unknown' ? (SPEEDS.find((name) => words.includes(name)) ?? speed) : speed;
}

function take(game: Game, { players, speeds }: Wanted): Kept<GameToRate> | string {
  const { tags, start } = game;
  const [white, black] = COLORS.map(
    (color) => withoutRating(playerOf(tags, color)?.slice(0, MAX_NAME) ?? '') || undefined,
  );
  const names = { white, black };
  const sides = COLORS.flatMap((color) => {
    const name = names[color] ?? '?';
    if (players && !players.includes(nameKey(name))) return [];
    return { color, person: isPlaceholder(name) ? undefined : nameKey(name) };
  });
  const speed = knownSpeed(game);
  if (!sides.length) return 'player';
  if (!speeds.includes(speed)) return 'speed';
  const list: string[] = [];
  if (!playMainLine(game, (chess, move) => list.push(spellMove(chess, move, false)))) return 'illegal_move';
  const moves = list.join(' ');
  const occasion = OCCASION.map((tag) => tagValue(tags, tag));
  const identity = [start.fen, moves, nameKey(white ?? ''), nameKey(black ?? ''), ...occasion];
  // PGN writes question marks for the unknown parts of a date.
  const [date = null] = /^\d{4}(\D\d\d?){0,2}/.exec(tagValue(tags, 'UTCDate') ?? tagValue(tags, 'Date') ?? '') ?? [];
  const link = ['Link', 'Site'].map((tag) => tagValue(tags, tag) ?? '').find((text) => WEB_ADDRESS.test(text)) ?? null;
  const pace = paceOf(speed, durationOf(tags, game.place.movetext));
  return {
    id: hash('sha256', JSON.stringify(identity)),
    product: { startFen: start.fen, moves, names, sides, pace, date, link },
  };
}

serve({
  scan(batch, wanted) {
    const scanned = scanBatch(batch, {}, false, (game) => take(game, wanted));
    // Rating and result tags are not used, so there is no warning of unreadable ones.
    for (const game of scanned.games)
      if (typeof game !== 'string') game.unreadTags = game.unreadTags?.filter(({ kind }) => kind === 'castling');
    return scanned;
  },
} satisfies GameScanApi<Wanted, GameToRate>);
