// What a game's tags say of it, and the filters that go by them.

import { COLORS, type Color } from 'chessops/types';
import { SPEEDS, type Speed, speedOf } from './speed.js';
import { isWantedPlayer, playerOf, type Tags, tagValue } from './tags.js';

export interface GameFilters {
  minElo?: number;
  maxElo?: number;
  speeds?: Speed[];
  /** In lower case. */
  terminations?: string[];
  /** Each one's `playerKey`. */
  players?: string[];
  minGamePlies?: number;
  maxGamePlies?: number;
  /** False leaves such games out. */
  bots?: boolean;
  setup?: boolean;
  chess960?: boolean;
}

export const FILTER_PRESETS = {
  philidor: {
    minElo: 1800,
    maxElo: 2600,
    speeds: SPEEDS.filter((speed) => !speed.endsWith('bullet')),
    terminations: ['normal'],
    setup: false,
    minGamePlies: 20,
    maxGamePlies: 300,
  },
} satisfies Record<string, GameFilters>;

const STANDARD = /^(|standard|chess|normal|regular|classical|fromposition|thematic|odds(chess)?)$/;
const CHESS960 = /^(chess960|960|fischere?r?andom(chess)?|d?frc|freestyle)$/;

/** How chess.com's prose, and the status columns of tables, say what PGN has these words for. */
const TERMINATIONS: [string, RegExp][] = [
  ['time forfeit', /(won on time|drawn by timeout .*|^time ?out|^out ?of ?time|^timevsinsufficient)$/],
  ['abandoned', /(game abandoned|^aborted|^no ?start)$/],
  ['rules infraction', /^cheat$/],
  ['unterminated', /^(created|started)$/],
  [
    'normal',
    /\b(won|drawn) by |^((check|stale)?mated?|resign(ed|ation)?|draw|agree|insufficient|50 ?move|fifty|.*repetition)/,
  ],
];

/** In the words of the PGN standard, where they can be told. */
export function terminationOf(written: string): string {
  const text = written.toLowerCase().replaceAll('_', ' ');
  return TERMINATIONS.find(([, pattern]) => pattern.test(text))?.[0] ?? text;
}

/** Also as spreadsheets write it: `1,500`, `1.500`, `1500.0` or `1.5E+03`. */
export function ratingOf(tags: Tags, color: 'White' | 'Black'): number | null {
  const written = tags.get(`${color}Elo`) ?? '';
  if (/^\d{0,4}$/.test(written)) return Number(written) || null;
  const text = (tagValue(tags, `${color}Elo`) ?? '').normalize('NFKC').replace(/^(\d)[.,'](?=\d{3}$)|[ ?]/g, '$1');
  const rating = /^\d+([.,]\d+)?(e\+?\d+)?$/i.test(text) ? Math.round(Number(text.replace(',', '.'))) : 0;
  return rating >= 100 && rating < 10_000 ? rating : null;
}

export function ratingsOf(tags: Tags): Record<Color, number | null> {
  return { white: ratingOf(tags, 'White'), black: ratingOf(tags, 'Black') };
}

/** Undefined for text that names no result. */
export function parseResult(written: string): string | undefined {
  if (WHITE_OUTCOMES.has(written)) return written;
  const text = written
    .replace(/½|(?<!\d)0?[.,]5/g, '1/2')
    .replace(/\p{Pd}|:/gu, '-')
    .replaceAll(' ', '');
  return /^(1-0|0-1|1\/2-1\/2|\*)/.exec(text === '1/2' ? '1/2-1/2' : text)?.[0];
}

export const resultOf = (tags: Tags, ofMovetext = '*'): string | undefined =>
  parseResult(tagValue(tags, 'Result') ?? ofMovetext);

export const WHITE_OUTCOMES = new Map([
  ['1-0', 1],
  ['1/2-1/2', 0],
  ['0-1', -1],
]);

const variantOf = (tags: Tags): string => (tagValue(tags, 'Variant') ?? '').toLowerCase().replace(/[\s_-]/g, '');

/** Whether the tags say that the game starts from a position that a FEN tag should give. */
export function needsFen(tags: Tags): boolean {
  return tags.get('SetUp') === '1' || /^(fromposition|chess960|odds(chess)?)$/.test(variantOf(tags));
}

/** Why the tags rule a game out, if they do. Its movetext is only looked at for a clock. */
export function tagRejection(tags: Tags, movetext: string, filters: GameFilters): string | undefined {
  const variant = variantOf(tags);
  if (!STANDARD.test(variant)) {
    if (!CHESS960.test(variant)) return 'variant';
    if (!filters.chess960) return 'chess960';
  }
  const { minElo, maxElo, speeds, terminations, players } = filters;
  if (players && !COLORS.some((color) => isWantedPlayer(playerOf(tags, color), players))) return 'player';
  if (minElo !== undefined || maxElo !== undefined) {
    for (const rating of [ratingOf(tags, 'White'), ratingOf(tags, 'Black')]) {
      if (rating === null || rating < (minElo ?? 0) || rating > (maxElo ?? Infinity)) return 'rating';
    }
  }
  if (speeds && !speeds.includes(speedOf(tags, movetext))) return 'speed';
  if (terminations) {
    const written = tags.get('Termination')?.toLowerCase() ?? '';
    if (!terminations.includes(written) && !terminations.includes(terminationOf(tagValue(tags, 'Termination') ?? '')))
      return 'termination';
  }
  if (filters.bots === false && [tagValue(tags, 'WhiteTitle'), tagValue(tags, 'BlackTitle')].includes('BOT'))
    return 'bot';
  return filters.setup === false && tags.get('FEN') ? 'setup' : undefined;
}
