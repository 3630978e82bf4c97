import { KeySpill, Numbering } from './spill.js';

export interface Overlap {
  /** Keys that occur in more than one group. */
  count: number;
  /** The shared key that occurs first: its rows and their groups. */
  example?: { rows: [number, number]; groups: [string, string] };
}

/** Counts distinct keys (games, positions) per group (split, phase), in bounded memory. */
export class DistinctCounter {
  private readonly spill = new KeySpill();
  private readonly groups = new Numbering();
  private lastKey: string | undefined;
  private lastGroup: string | undefined;

  add(key: string, group: string, row: number): void {
    if (key === this.lastKey && group === this.lastGroup) return;
    this.lastKey = key;
    this.lastGroup = group;
    this.spill.add(key, this.groups.numberOf(group), row);
  }

  async count(signal?: AbortSignal): Promise<{ total: number; distinct: Map<string, number>; overlap: Overlap }> {
    const counts = this.groups.names.map(() => 0);
    const overlap: Overlap = { count: 0 };
    let total = 0;
    await this.spill.forEachGroup((tags, rows) => {
      total++;
      const other = tags.findIndex((tag) => tag !== tags[0]);
      for (const tag of other < 0 ? [tags[0] as number] : new Set(tags)) counts[tag] = (counts[tag] ?? 0) + 1;
      if (other < 0) return;
      overlap.count++;
      const pair: [number, number] = [rows[0] as number, rows[other] as number];
      if (overlap.example && overlap.example.rows[0] <= pair[0]) return;
      overlap.example = { rows: pair, groups: [this.groups.nameOf(tags[0]), this.groups.nameOf(tags[other])] };
    }, signal);
    return { total, distinct: new Map(this.groups.names.map((name, tag) => [name, counts[tag] ?? 0])), overlap };
  }

  close(): void {
    this.spill.close();
  }
}

export function describeOverlap({ example }: Overlap): string {
  if (!example) return '';
  const { rows, groups } = example;
  return `the first at plan_index ${rows[0]} (${groups[0]}) and ${rows[1]} (${groups[1]})`;
}
