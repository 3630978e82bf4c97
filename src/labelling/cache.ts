import { must, ok } from '../errors.js';
import { DiskMap } from '../io/disk-map.js';
import { Numbering } from '../io/spill.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { LabelRequest } from '../recipe/label.js';
import type { PackedLabel } from '../recipe/packed-label.js';
import type { Answer, Labeller } from '../teacher/labeller.js';

/** Stands before a labeller so that nothing is searched twice: neither a position that repeats, nor a reused one. */
export class LabelCache {
  /** Requests that needed no search. */
  hits = 0;
  private readonly stored: DiskMap;
  private readonly underway = new Map<string, Promise<Answer>>();
  private readonly buildNumbers = new Numbering();
  private readonly builds: Build[] = [];
  private hasReusedLabels = false;

  /** `capacity` is the most labels that will be kept. */
  constructor(
    readonly labeller: Labeller,
    capacity: number,
  ) {
    this.stored = new DiskMap(capacity);
  }

  /** Adds a label from an earlier dataset. */
  reuse(request: LabelRequest, label: PackedLabel, build: Build): void {
    this.hasReusedLabels = true;
    this.store(JSON.stringify(request), label, build);
  }

  /** As `Labeller.labelAll`. A new label is stored only if its request `repeats` later in the plan. */
  labelAll(requests: { request: LabelRequest; repeats: boolean }[]): Promise<Answer>[] {
    const misses: LabelRequest[] = [];
    const resolvers: ((answer: Promise<Answer>) => void)[] = [];
    const answers = requests.map(({ request, repeats }) => {
      const key = repeats || this.hasReusedLabels ? JSON.stringify(request) : undefined;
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
    if (stored === undefined) return this.underway.get(key);
    const [build, label]: [number, PackedLabel] = JSON.parse(stored);
    return Promise.resolve(ok({ label, build: must(this.builds[build]) }));
  }

  private keep(key: string, pending: Promise<Answer>): Promise<Answer> {
    const kept = pending.then((answer) => {
      if (answer.ok) this.store(key, answer.value.label, answer.value.build);
      this.underway.delete(key);
      return answer;
    });
    this.underway.set(key, kept);
    return kept;
  }

  private store(key: string, label: PackedLabel, build: Build): void {
    const number = this.buildNumbers.numberOf(buildKey(build));
    this.builds[number] ??= build;
    this.stored.add(key, JSON.stringify([number, label]));
  }
}
