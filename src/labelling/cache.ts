// Stands before a labeller so that nothing is searched twice: neither a position that repeats, nor a reused one.

import type { LabelledRow } from '../dataset/row.js';
import { must, ok } from '../errors.js';
import { DiskMap } from '../io/scratch.js';
import type { Build } from '../recipe/build.js';
import type { LabelRequest, PackedLabel } from '../recipe/label.js';
import type { Answer, Labeller } from '../teacher/pool.js';
import { placeOfBuild } from './checkpoint.js';

type StoredLabel = Omit<LabelledRow, 'row'>;

export const requestKey = (request: LabelRequest): string => JSON.stringify(request);

/** Labels by their `requestKey`, on disk. The first label of a key stays. */
export class LabelStore {
  private readonly map: DiskMap;
  private readonly builds: Build[] = [];

  constructor(capacity: number) {
    this.map = new DiskMap(capacity);
  }

  add(key: string, { label, build }: StoredLabel): void {
    this.map.add(key, JSON.stringify([placeOfBuild(this.builds, build), label]));
  }

  get(key: string): StoredLabel | undefined {
    const stored = this.map.get(key);
    if (stored === undefined) return undefined;
    const [build, label]: [number, PackedLabel] = JSON.parse(stored);
    return { label, build: must(this.builds[build]) };
  }

  close(): void {
    this.map.close();
  }
}

export class LabelCache {
  /** Requests that needed no search. */
  hits = 0;
  private readonly stored: LabelStore;
  private readonly underway = new Map<string, Promise<Answer>>();
  private hasReusedLabels = false;

  /** `capacity` is the most labels that will be kept. */
  constructor(
    readonly labeller: Labeller,
    capacity: number,
  ) {
    this.stored = new LabelStore(capacity);
  }

  /** Adds a label from an earlier dataset. */
  reuse(request: LabelRequest, label: StoredLabel): void {
    this.hasReusedLabels = true;
    this.stored.add(requestKey(request), label);
  }

  /** As `Labeller.labelAll`. A new label is stored only if it `repeats`: its FEN occurs more than once in the plan. */
  labelAll(requests: { request: LabelRequest; repeats: boolean }[]): Promise<Answer>[] {
    const misses: LabelRequest[] = [];
    const resolvers: ((answer: Promise<Answer>) => void)[] = [];
    const answers = requests.map(({ request, repeats }) => {
      const key = repeats || this.hasReusedLabels ? requestKey(request) : undefined;
      const hit = key === undefined ? undefined : this.lookUp(key);
      if (hit !== undefined) {
        this.hits++;
        return hit;
      }
      misses.push(request);
      const answer = new Promise<Answer>((resolve) => resolvers.push(resolve));
      return repeats ? this.keep(must(key), answer) : answer;
    });
    for (const [index, answer] of this.labeller.labelAll(misses).entries()) must(resolvers[index])(answer);
    return answers;
  }

  close(): void {
    this.stored.close();
  }

  private lookUp(key: string): Promise<Answer> | undefined {
    const stored = this.stored.get(key);
    return stored ? Promise.resolve(ok(stored)) : this.underway.get(key);
  }

  private keep(key: string, pending: Promise<Answer>): Promise<Answer> {
    const kept = pending.then((answer) => {
      if (answer.ok) this.stored.add(key, answer.value);
      this.underway.delete(key);
      return answer;
    });
    this.underway.set(key, kept);
    return kept;
  }
}
