import { hash } from 'node:crypto';

/** A whole number below 2^52 that follows from the text alone. */
export function hashNumber(text: string): number {
  return Number.parseInt(hash('sha256', text).slice(0, 13), 16);
}

/** A number in [0, 1) that follows from the text alone. */
export const fractionOf = (text: string): number => hashNumber(text) / 2 ** 52;

/** Numbers in [0, 1), the same for the same seed on every machine. */
export function seededRandom(seed: string): () => number {
  let draws = 0;
  return () => fractionOf(`${seed}:${draws++}`);
}

/** The index of one weight, with a chance in proportion to it. */
export function drawIndex(weights: readonly number[], fraction: number): number {
  let left = fraction * weights.reduce((sum, weight) => sum + weight, 0);
  for (const [index, weight] of weights.entries()) {
    left -= weight;
    if (left < 0) return index;
  }
  return weights.length - 1;
}

/** The numbers of `wanted` rows, drawn evenly from all, in order. By Floyd's method, it takes no longer for more `rows`. */
export function drawRows(rows: number, wanted: number, seed: string): Set<number> {
  const random = seededRandom(seed);
  const drawn = new Set<number>();
  for (let last = Math.max(0, rows - wanted); last < rows; last++) {
    const row = Math.floor(random() * (last + 1));
    drawn.add(drawn.has(row) ? last : row);
  }
  return new Set([...drawn].sort((a, b) => a - b));
}
