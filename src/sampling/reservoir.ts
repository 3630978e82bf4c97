import { NumberSet } from '../io/number-set.js';

export interface Sample {
  priority: number;
  position: number;
  game: number;
  /** Its number among all candidates, in input order. */
  serial: number;
}

const FIELDS = 4;

/** Keeps the distinct positions with the lowest priorities, at 32 bytes each; their rows wait on disk. */
export class Reservoir {
  /** Nothing with a higher priority can get in any more. */
  threshold = 1;
  size = 0;
  private samples = new Float64Array(1024 * FIELDS);

  constructor(public capacity: number) {}

  add({ priority, position, game, serial }: Sample): void {
    if (this.size * FIELDS === this.samples.length) {
      const larger = new Float64Array(Math.ceil(1.5 * this.size) * FIELDS);
      larger.set(this.samples);
      this.samples = larger;
    }
    this.samples.set([priority, position, game, serial], this.size++ * FIELDS);
    if (this.size > 1.3 * this.capacity + 100) this.trim();
  }

  /** Best first. */
  *best(): Generator<Sample> {
    this.trim();
    for (let index = 0; index < this.size; index++) {
      const [priority = 0, position = 0, game = 0, serial = 0] = this.samples.subarray(
        index * FIELDS,
        (index + 1) * FIELDS,
      );
      yield { priority, position, game, serial };
    }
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
