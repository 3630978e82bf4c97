const FULLEST = 0.72;
const GROWTH = 1.5;

const slotsFor = (values: number): Float64Array => new Float64Array(Math.ceil(values / FULLEST) + 2).fill(-1);

/** A set of whole numbers below 2^53, at 11 to 17 bytes each: a `Set` takes far more, and ends near 16.7 million. */
export class NumberSet {
  size = 0;
  private slots: Float64Array;

  /** It grows beyond the `expected` size if it must. */
  constructor(expected = 1024) {
    this.slots = slotsFor(expected);
  }

  has(value: number): boolean {
    return this.slots[this.slotOf(value)] === value;
  }

  /** False if it was there already. */
  add(value: number): boolean {
    const slot = this.slotOf(value);
    if (this.slots[slot] === value) return false;
    this.slots[slot] = value;
    if (++this.size > FULLEST * this.slots.length) this.reserve(GROWTH * this.size);
    return true;
  }

  /** Makes room at once, which spares the memory of growing in steps. */
  reserve(values: number): void {
    const old = this.slots;
    if (values <= FULLEST * old.length) return;
    this.slots = slotsFor(values);
    for (const value of old) if (value !== -1) this.slots[this.slotOf(value)] = value;
  }

  private slotOf(value: number): number {
    let slot = value % this.slots.length;
    while (this.slots[slot] !== -1 && this.slots[slot] !== value) slot = (slot + 1) % this.slots.length;
    return slot;
  }
}
