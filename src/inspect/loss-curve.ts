import { must } from '../errors.js';
import { clamp } from '../numbers.js';

/** From 0.001 to 10. At this spacing, interpolating is exact to about 0.1%. */
const GRID = { first: 0.001, stepsPerDecade: 32, size: 4 * 32 + 1 };

const temperatureAt = (step: number): number => GRID.first * 10 ** (step / GRID.stepsPerDecade);
const TEMPERATURES = Array.from({ length: GRID.size }, (_, step) => temperatureAt(step));

/** One position's expected loss at every temperature, from each move's `policyValues` and its loss. */
export function expectedLosses(values: readonly number[], losses: readonly number[]): number[] {
  const best = Math.max(...values);
  return TEMPERATURES.map((temperature) => {
    let weights = 0;
    let weightedLoss = 0;
    for (let move = 0; move < values.length; move++) {
      const weight = Math.exp(((values[move] as number) - best) / temperature);
      weights += weight;
      weightedLoss += weight * (losses[move] as number);
    }
    return weightedLoss / weights;
  });
}

/** The policy's mean expected loss at every temperature, so that one pass over the rows is enough to fit one. */
export class LossCurve {
  private readonly totals = new Float64Array(GRID.size);
  private positions = 0;

  /** Takes one position's `expectedLosses`. */
  add(losses: readonly number[]): void {
    for (let step = 0; step < GRID.size; step++) this.totals[step] = must(this.totals[step]) + must(losses[step]);
    this.positions++;
  }

  /** Null if the loss is beyond the curve's ends. */
  temperatureFor(loss: number): number | null {
    const above = this.totals.findIndex((total) => total / this.positions >= loss);
    if (above <= 0) return null;
    const [low, high] = [this.meanAt(above - 1), this.meanAt(above)];
    return temperatureAt(above - 1 + (loss - low) / (high - low));
  }

  lossAt(temperature: number): number | null {
    if (!this.positions) return null;
    const step = GRID.stepsPerDecade * Math.log10(temperature / GRID.first);
    const below = clamp(Math.floor(step), 0, GRID.size - 2);
    return this.meanAt(below) + (step - below) * (this.meanAt(below + 1) - this.meanAt(below));
  }

  private meanAt(step: number): number {
    return must(this.totals[step]) / this.positions;
  }
}
