const FULLEST = 0.72;
const GROWTH = 1.5;

const slotsFor = (values: number): Float64Array => new Float64Array(Math.ceil(values / FULLEST) + 2).fill(-1);

/** What is left of a `NumberSet` once it has been sent to a thread. */
export type Numbers = Readonly<Pick<NumberSet, 'size' | 'slots'>>;

function slotOf(slots: Float64Array, value: number): number {
  let slot = value % slots.length;
  while (slots[slot] !== -1 && slots[slot] !== value) slot = (slot + 1) % slots.length;
  return slot;
}

export const hasNumber = ({ slots }: Numbers, value: number): boolean => slots[slotOf(slots, value)] === value;

/** A set of whole numbers below 2^53, at 11 to 17 bytes each: a `Set` takes far more, and ends near 16.7 million. */
export class NumberSet {
  size = 0;
  slots: Float64Array;

  /** It grows beyond the `expected` size if it must. */
  constructor(expected = 1024) {
    this.slots = slotsFor(expected);
  }

  has(value: number): boolean {
    return hasNumber(this, value);
  }

  /** False if it was there already. */
  add(value: number): boolean {
    const slot = slotOf(this.slots, value);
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
    for (const value of old) if (value !== -1) this.slots[slotOf(this.slots, value)] = value;
  }

  /** Moves it into shared memory, so that sending it to a thread copies nothing. */
  share(): this {
    const shared = new Float64Array(new SharedArrayBuffer(this.slots.byteLength));
    shared.set(this.slots);
    this.slots = shared;
    return this;
  }
}
