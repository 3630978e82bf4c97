// Divides `--rows` into quotas, one for each stratum, and keeps the best candidates of each.

import { PHASES } from '../chess/position.js';
import { must } from '../errors.js';
import { NumberSet } from '../io/number-set.js';
import { compareText } from '../text.js';
import type { PlanOptions } from './options.js';
/** A part is null where no flag divides the rows by it. */
export type Stratum = [category: string | null, phase: string | null, minElo: number | null];

/** The stratum as JSON. Undefined for a row without the rating that bands need. */
export function stratumKey(
  { shares, phases, ratingBands }: PlanOptions,
  category: string,
  phase: string,
  rating: number | null,
): string | undefined {
  if (ratingBands && rating === null) return undefined;
  const band = ratingBands && rating !== null ? rating - (rating % ratingBands) : null;
  return JSON.stringify([shares ? category : null, phases ? phase : null, band] satisfies Stratum);
}

export const parseStratum = (key: string): Stratum => JSON.parse(key);

/** Whole numbers in proportion to the weights, that add up to `total`. */
export function apportion<Key>(total: number, weights: readonly (readonly [Key, number])[]): Map<Key, number> {
  const sum = weights.reduce((sum, [, weight]) => sum + weight, 0);
  const parts = weights.map(([key, weight]) => ({ key, exact: (total * weight) / sum }));
  const left = parts.reduce((left, { exact }) => left - Math.floor(exact), total);
  const roundedUp = new Set(parts.toSorted((a, b) => (b.exact % 1) - (a.exact % 1)).slice(0, left));
  return new Map(parts.map((part) => [part.key, Math.floor(part.exact) + (roundedUp.has(part) ? 1 : 0)]));
}

const UNDIVIDED: [null, number][] = [[null, 1]];

/** The rows that each stratum should have. Rating bands get equal shares. */
export function quotasOf({ rows = 0, shares, phases }: PlanOptions, bands: Set<number | null>): Map<string, number> {
  const byBand = [...bands].sort((a, b) => Number(a) - Number(b)).map((band) => [band, 1] as const);
  const byCategory = shares ? [...shares].sort(([a], [b]) => compareText(a, b)) : UNDIVIDED;
  const byPhase = phases?.map((share, at) => [must(PHASES[at]), share] as const) ?? UNDIVIDED;
  const quotas = new Map<string, number>();
  for (const [band, bandRows] of apportion(rows, byBand)) {
    for (const [category, categoryRows] of apportion<string | null>(bandRows, byCategory)) {
      for (const [phase, count] of apportion<string | null>(categoryRows, byPhase))
        quotas.set(JSON.stringify([category, phase, band] satisfies Stratum), count);
    }
  }
  return quotas;
}

/** A candidate's priority, key and game, and its number among all candidates. */
type Sample = [priority: number, key: number, game: number, serial: number];

const FIELDS = 4;

/** Keeps the distinct positions with the lowest priorities, at 32 bytes each; their rows wait on disk. */
export class Reservoir {
  /** Nothing with a higher priority can get in any more. */
  threshold = 1;
  size = 0;
  private samples = new Float64Array(1024 * FIELDS);

  constructor(public capacity: number) {}

  add(sample: Sample): void {
    if (this.size * FIELDS === this.samples.length) {
      const larger = new Float64Array(Math.ceil(1.5 * this.size) * FIELDS);
      larger.set(this.samples);
      this.samples = larger;
    }
    this.samples.set(sample, this.size++ * FIELDS);
    if (this.size > 1.3 * this.capacity + 100) this.trim();
  }

  /** Best first. Each has the numbers of a `Sample`. */
  *best(): Generator<Float64Array> {
    this.trim();
    for (let index = 0; index < this.size; index++) yield this.samples.subarray(index * FIELDS, (index + 1) * FIELDS);
  }

  private trim(): void {
    const old = this.samples;
    const field = (index: number, offset: number): number => old[index * FIELDS + offset] as number;
    const order = Uint32Array.from({ length: this.size }, (_, index) => index);
    order.sort((a, b) => field(a, 0) - field(b, 0) || field(a, 3) - field(b, 3));
    const seen = new NumberSet(Math.min(this.size, this.capacity));
    this.samples = new Float64Array(old.length);
    this.size = 0;
    for (const index of order) {
      if (this.size >= this.capacity) break;
      if (!seen.add(field(index, 1))) continue;
      this.samples.set(old.subarray(index * FIELDS, (index + 1) * FIELDS), this.size++ * FIELDS);
      if (this.size === this.capacity) this.threshold = field(index, 0);
    }
  }
}
