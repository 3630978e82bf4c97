/** The broken line through some points, whose `xs` rise. It goes on straight beyond the first and the last. */
export function interpolate(xs: readonly number[], ys: readonly number[], x: number): number {
  if (xs.length === 1) return ys[0] as number;
  const above = xs.findIndex((other) => other > x);
  const to = above < 0 ? xs.length - 1 : Math.max(1, above);
  const [x0, x1, y0, y1] = [xs[to - 1], xs[to], ys[to - 1], ys[to]] as [number, number, number, number];
  return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
}

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(most, value));

export const weightedSum = (values: readonly number[], weights: readonly number[]): number =>
  values.reduce((sum, value, at) => sum + value * (weights[at] as number), 0);

export function addTo<Key>(counts: Map<Key, number>, key: Key, amount = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + amount);
}
