// A model's rating maps, one for each scale. The same moves earn another rating at another speed.

import * as z from 'zod';
import { must } from '../../errors.js';
import { SPEEDS, type Speed } from '../../games/speed.js';
import { humanRecordSchema, notCalibrated, parseRecord, type RatingRange } from '../../players/human/record.js';
import type { OnnxFile } from '../../players/model/onnx-file.js';
import { type RatingMap, rangeOfMap, ratingMapSchema } from './rating-map.js';

/** How far the ratings of a speed may lie from those of the next. The built-in scales differ by up to about this. */
const BORROWING_ERROR = 250;

/** Models of 0.2.0 have one map, without a list around it. */
const mapsSchema = z.preprocess((maps) => [maps].flat(), z.array(ratingMapSchema).min(1));

/** The one that was fitted last comes first. */
export const readRatingMaps = (file: OnnxFile): RatingMap[] =>
  parseRecord(file, humanRecordSchema.extend({ rating_map: mapsSchema.optional() })).rating_map ?? [];

/** A new map takes over its name and its speeds from the others. */
export function withMap(maps: readonly RatingMap[], map: RatingMap): RatingMap[] {
  const others = maps.map((old) => ({ ...old, speeds: old.speeds.filter((speed) => !map.speeds.includes(speed)) }));
  return [map, ...others.filter(({ scale, speeds }) => scale !== map.scale && speeds.length)];
}

export class Scales {
  /** The bot's, and that of games whose speed is not known. */
  readonly usual: RatingMap;
  /** Those that need no other's map. */
  readonly speeds: Speed[];
  /** From the lowest rating that any is validated for to the highest. */
  readonly range: RatingRange;

  constructor(private readonly maps: readonly RatingMap[]) {
    this.usual = must(maps[0]);
    this.speeds = SPEEDS.filter((speed) => speed === 'unknown' || maps.some(({ speeds }) => speeds.includes(speed)));
    const ends = maps.flatMap((map) => Object.values(rangeOfMap(map)));
    this.range = { min: Math.min(...ends), max: Math.max(...ends) };
  }

  static of(file: OnnxFile): Scales {
    const maps = readRatingMaps(file);
    if (!maps.length) throw notCalibrated(file.name, 'rating');
    return new Scales(maps);
  }

  /** A speed without a map borrows the nearest, with a larger error, and under a name that keeps the two apart. */
  mapFor(speed: Speed): RatingMap {
    if (this.speeds.includes(speed)) return this.maps.find(({ speeds }) => speeds.includes(speed)) ?? this.usual;
    const distanceOf = ({ speeds }: RatingMap): number =>
      Math.min(...speeds.map((own) => Math.abs(SPEEDS.indexOf(own) - SPEEDS.indexOf(speed))));
    const map = must(this.maps.toSorted((a, b) => distanceOf(a) - distanceOf(b))[0]);
    return { ...map, scale: `${speed} as ${map.scale}`, bias_error: Math.hypot(map.bias_error, BORROWING_ERROR) };
  }
}
