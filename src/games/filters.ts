export const SPEEDS = ['ultrabullet', 'bullet', 'blitz', 'rapid', 'classical', 'correspondence', 'unknown'] as const;

export type Speed = (typeof SPEEDS)[number];

export interface GameFilters {
  minElo?: number | undefined;
  maxElo?: number | undefined;
  speeds?: Speed[] | undefined;
  /** In lower case. */
  terminations?: string[] | undefined;
  minGamePlies?: number | undefined;
  maxGamePlies?: number | undefined;
  /** False leaves such games out. */
  bots?: boolean | undefined;
  setup?: boolean | undefined;
  chess960?: boolean | undefined;
}

export const PRESETS = {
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

type Tags = ReadonlyMap<string, string>;

const STANDARD = /^(|\?|standard|chess|normal|regular|classical|fromposition|thematic)$/;
const CHESS960 = /^(chess960|960|fischere?r?andom(chess)?|d?frc|freestyle)$/;

/** Lichess's classes, by the time that 40 moves take. */
export function speedOf(timeControl: string | undefined): Speed {
  if (timeControl === '-') return 'correspondence';
  const [, base, increment = 0] =
    /^(?:\d+\/)?(\d+(?:\.\d+)?)(?:\+(\d+(?:\.\d+)?))?(?::|$)/.exec(timeControl ?? '') ?? [];
  if (base === undefined) return 'unknown';
  const seconds = Number(base) + 40 * Number(increment);
  return SPEEDS[[30, 180, 480, 1500, 21_600].findIndex((limit) => seconds < limit)] ?? 'correspondence';
}

export function ratingOf(tags: Tags, color: 'White' | 'Black'): number | null {
  return Number(/^\s*(\d{1,4})\??\s*$/.exec(tags.get(`${color}Elo`) ?? '')?.[1]) || null;
}

/** Why the tags alone rule a game out, if they do. */
export function tagRejection(tags: Tags, filters: GameFilters): string | undefined {
  const variant = tags
    .get('Variant')
    ?.toLowerCase()
    .replace(/[\s_-]/g, '');
  if (variant && !STANDARD.test(variant)) {
    if (!CHESS960.test(variant)) return 'variant';
    if (!filters.chess960) return 'chess960';
  }
  const { minElo, maxElo, speeds, terminations } = filters;
  if (minElo !== undefined || maxElo !== undefined) {
    for (const rating of [ratingOf(tags, 'White'), ratingOf(tags, 'Black')]) {
      if (rating === null || rating < (minElo ?? 0) || rating > (maxElo ?? Infinity)) return 'rating';
    }
  }
  if (speeds && !speeds.includes(speedOf(tags.get('TimeControl')))) return 'speed';
  if (terminations && !terminations.includes(tags.get('Termination')?.toLowerCase() ?? '')) return 'termination';
  if (filters.bots === false && (tags.get('WhiteTitle') === 'BOT' || tags.get('BlackTitle') === 'BOT')) return 'bot';
  return filters.setup === false && tags.get('FEN') ? 'setup' : undefined;
}
