// A rating in words, alike in the terminal and on the pages.

import { plural } from '../text.js';

interface Figures {
  rating: number;
  statistical_error: number;
  systematic_error: number;
  in_range: boolean;
  range: { min: number; max: number };
}

/** A figure outside the validated range is not quoted. */
export function ratingText({ rating, in_range, range: { min, max } }: Figures): string {
  return in_range ? String(rating) : rating < min ? `below ${min}` : `above ${max}`;
}

/** Both errors together. */
export const errorOf = ({ statistical_error, systematic_error }: Figures): number =>
  Math.round(Math.hypot(statistical_error, systematic_error));

export const errorsText = (figures: Figures): string =>
  `± ${figures.statistical_error} statistical, ± ${figures.systematic_error} systematic, ± ${errorOf(figures)} in all`;

export const basisText = ({ moves, games, repeats }: Record<'moves' | 'games' | 'repeats', number>): string =>
  `${plural(moves, 'move')} in ${plural(games, 'game')}${repeats ? `, of which ${plural(repeats, 'repeated move')} did not count` : ''}`;

/** As in `Game 3, against Ada, 2024.05.01`. The link is left to the caller. */
export const gameText = ({
  game,
  opponent,
  date,
}: {
  game: number;
  opponent: string | null;
  date: string | null;
}): string => [`Game ${game}`, opponent && `against ${opponent}`, date].filter(Boolean).join(', ');
