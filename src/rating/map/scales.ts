// A model's rating maps, one for each scale. The same moves earn another rating at another speed.

import * as z from 'zod';
import { must } from '../../errors.js';
import { SPEEDS, type Speed } from '../../games/speed.js';
import { humanRecordSchema, notCalibrated, parseRecord, type RatingRange } from '../../players/human/record.js';
import type { OnnxFile } from '../../players/model/onnx-file.js';
import { PACES, type Pace } from '../pace.js';
import { type RatingMap, rangeOfMap, ratingMapSchema } from './rating-map.js';

/** How far the ratings of a speed may lie from those of the next. Neighbouring built-in scales differ by 30 to 330. */
const BORROWING_ERROR = 250;

/** Models of 0.2.0 have one map, without a list around it. */
const mapsSchema = z.preprocess((maps) => [maps].flat(), z.array(ratingMapSchema).min(1));

/** The one that was fitted last comes first. */
export const readRatingMaps = (file: OnnxFile): RatingMap[] =>
  parseRecord(file, humanRecordSchema.extend({ rating_map: mapsSchema.optional() })).rating_map ?? [];

/** A new map takes over its name and its speeds from the others. Classical takes the slow games too. */
export function withMap(maps: readonly RatingMap[], map: RatingMap): RatingMap[] {
  const taken: Pace[] = map.speeds.includes('classical') ? [...map.speeds, 'slow'] : map.speeds;
  const others = maps.map((old) => ({ ...old, speeds: old.speeds.filter((pace) => !taken.includes(pace)) }));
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
    this.speeds = SPEEDS.filter((speed) => this.ownMap(speed));
    const ends = maps.flatMap((map) => Object.values(rangeOfMap(map)));
    this.range = { min: Math.min(...ends), max: Math.max(...ends) };
  }

  static of(file: OnnxFile): Scales {
    const maps = readRatingMaps(file);
    if (!maps.length) throw notCalibrated(file.name, 'rating');
    return new Scales(maps);
  }

  /** Slow games are classical ones, unless they have a scale. */
  ownMap(pace: Pace): RatingMap | undefined {
    const map = this.maps.find(({ speeds }) => speeds.includes(pace));
    return map ?? (pace === 'slow' ? this.ownMap('classical') : pace === 'unknown' ? this.usual : undefined);
  }

  /** A pace without a map borrows the nearest, with a larger error, and under a name that keeps the two apart. */
  mapFor(pace: Pace): RatingMap {
    const own = this.ownMap(pace);
    if (own) return own;
    const distanceOf = ({ speeds }: RatingMap): number =>
      Math.min(...speeds.map((other) => Math.abs(PACES.indexOf(other) - PACES.indexOf(pace))));
    const map = must(this.maps.toSorted((a, b) => distanceOf(a) - distanceOf(b))[0]);
    return { ...map, scale: `${pace} as ${map.scale}`, bias_error: Math.hypot(map.bias_error, BORROWING_ERROR) };
  }
}
