export const RATING_BAND = 200;

/** The least rating of the band that a rating is in. */
export const bandStart = (rating: number): number => RATING_BAND * Math.floor(rating / RATING_BAND);
