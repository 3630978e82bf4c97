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
