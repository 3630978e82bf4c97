// A rating in words, alike in the terminal and on the pages.

import type { RatingRange } from '../players/human/record.js';
import type { Estimate } from './map/rating-map.js';
import type { GameName } from './rate/tally.js';

/** A figure outside the validated range is not quoted. */
export function ratingText({ rating, in_range }: Estimate, { min, max }: RatingRange): string {
  return in_range ? String(rating) : rating < min ? `below ${min}` : `above ${max}`;
}

/** Both errors together. */
export const errorOf = ({ statistical_error, systematic_error }: Estimate): number =>
  Math.round(Math.hypot(statistical_error, systematic_error));

export const errorsText = ({ statistical_error, systematic_error }: Estimate): string =>
  `± ${statistical_error} statistical, ± ${systematic_error} systematic`;

/** As in `Game 3, against Ada, 2024.05.01`. The link is left to the caller. */
export const gameText = ({ game, opponent, date }: GameName): string =>
  [`Game ${game}`, opponent && `against ${opponent}`, date].filter(Boolean).join(', ');
