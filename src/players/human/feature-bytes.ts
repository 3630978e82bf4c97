/** Writes features one after another, each as a byte. What lies outside a feature's range counts as its end. */
export class FeatureBytes {
  private readonly bytes: Uint8ClampedArray;
  private length = 0;

  constructor(room: number) {
    this.bytes = new Uint8ClampedArray(room);
  }

  byte(value: number): this {
    this.bytes[this.length++] = value;
    return this;
  }

  flag(value: boolean): this {
    return this.byte(value ? 255 : 0);
  }

  /** From 0 to 1. */
  share(value: number): this {
    return this.byte(255 * value);
  }

  /** From 0 to 1, with finer steps near 0. */
  root(value: number): this {
    return this.share(Math.sqrt(Math.max(0, value)));
  }

  /** Centipawns, with finer steps near 0. */
  signed(cp: number): this {
    return this.byte(128 + 28 * Math.sign(cp) * Math.log1p(Math.abs(cp) / 30));
  }

  append(other: FeatureBytes): void {
    this.bytes.set(other.bytes.subarray(0, other.length), this.length);
    this.length += other.length;
  }

  whole(): Uint8ClampedArray {
    if (this.length !== this.bytes.length) throw new Error(`${this.length} features, not ${this.bytes.length}`);
    return this.bytes;
  }
}
