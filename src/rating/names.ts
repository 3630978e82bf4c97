// Which names in games stand for one person.

import { playerKey } from '../splits/row-origin.js';

/** Some sites and programs add the rating of the day. */
const RATING_AFTER = /(?<=\S) ?\(\d{3,4}\??\)$/;
const NOBODY = /^(anonymous|n\.? ?n\.?|nn, nn|unknown|guest|white|black|[-?, ]*)$/;

export const withoutRating = (name: string): string => name.replace(RATING_AFTER, '');

export const nameKey = (name: string): string => playerKey(withoutRating(name.trim()));

/** Many people go by such a name. */
export const isPlaceholder = (name: string): boolean => NOBODY.test(nameKey(name));
