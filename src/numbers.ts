// Small pieces of arithmetic and statistics.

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

/** A mean whose standard error takes clusters, such as games, as the independent draws, and not their members. */
export class ClusteredMean {
  clusters = 0;
  count = 0;
  private total = 0;
  private readonly products = { totals: 0, mixed: 0, counts: 0 };

  addCluster(total: number, count: number): void {
    this.clusters++;
    this.count += count;
    this.total += total;
    this.products.totals += total ** 2;
    this.products.mixed += total * count;
    this.products.counts += count ** 2;
  }

  get mean(): number | null {
    return this.count ? this.total / this.count : null;
  }

  /** One cluster gives none. */
  get standardError(): number | null {
    const { clusters, count, products, mean } = this;
    if (mean === null || clusters < 2) return null;
    // The sum over clusters of (total - count * mean)^2.
    const scatter = Math.max(0, products.totals - 2 * mean * products.mixed + mean ** 2 * products.counts);
    return Math.sqrt((scatter * clusters) / (clusters - 1)) / count;
  }
}
