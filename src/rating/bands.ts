// Groups rated games and positions, above all by rating band.

import { bandStart, RATING_BAND } from '../games/rating-band.js';
import type { RatingRange } from '../players/human/record.js';
export interface Rated {
  rating: number;
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** By the least rating of each band. */
export const byBand = <Item extends Rated>(items: readonly Item[]): Map<number, Item[]> =>
  groupBy(items, ({ rating }) => bandStart(rating));

export const sortedBands = <Item extends Rated>(items: readonly Item[]): [minElo: number, band: Item[]][] =>
  [...byBand(items)].sort((a, b) => a[0] - b[0]);

export const inRange = <Item extends Rated>(items: Item[], { min, max }: RatingRange): Item[] =>
  items.filter(({ rating }) => rating >= min && rating < max);

/** The longest run of bands, at least two, that have `least` items in both splits. */
export function validatedRange(validation: Rated[], test: Rated[], least: number): RatingRange | undefined {
  const splits = [validation, test].map(byBand);
  const isFull = (band: number): boolean => splits.every((bands) => (bands.get(band)?.length ?? 0) >= least);
  let longest = { min: 0, max: 0 };
  for (const [min] of sortedBands(validation)) {
    let max = min;
    while (isFull(max)) max += RATING_BAND;
    if (max - min > longest.max - longest.min) longest = { min, max };
  }
  return longest.max - longest.min >= 2 * RATING_BAND ? longest : undefined;
}
