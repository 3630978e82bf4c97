// A rating in words, alike in the terminal and on the pages.

import type { RatingRange } from '../players/human/record.js';
import type { Estimate } from './map/rating-map.js';

/** A figure outside the validated range is not quoted. */
export function ratingText({ rating, in_range }: Estimate, { min, max }: RatingRange): string {
  return in_range ? String(rating) : rating < min ? `below ${min}` : `above ${max}`;
}

export const errorsText = ({ statistical_error, systematic_error }: Estimate): string =>
  `± ${statistical_error} statistical, ± ${systematic_error} systematic`;
