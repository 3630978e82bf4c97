import { must, ok } from '../errors.js';
import { DiskMap } from '../io/disk-map.js';
import { Numbering } from '../io/spill.js';
import { type Build, buildKey } from '../recipe/build.js';
import type { LabelRequest } from '../recipe/label.js';
import type { Answer, Labeller } from './labeller.js';
import type { LabelJson } from './pool.js';

const keyOf = ({ fen, played }: LabelRequest): string => (played ? `${fen} ${played}` : fen);

/** A labeller that searches nothing twice: neither a position that repeats, nor one that an earlier dataset has. */
export class RememberingLabeller implements Labeller {
  /** Requests that needed no search. */
  recalled = 0;
  private readonly labels: DiskMap;
  private readonly underway = new Map<string, Promise<Answer>>();
  private readonly buildNumbers = new Numbering();
  private readonly builds: Build[] = [];
  private hasEarlierLabels = false;

  constructor(
    private readonly inner: Labeller,
    capacity: number,
  ) {
    this.labels = new DiskMap(capacity);
  }

  get build(): Build {
    return this.inner.build;
  }

  get width(): number {
    return this.inner.width;
  }

  get status(): string | undefined {
    return this.inner.status;
  }

  learn(request: LabelRequest, label: LabelJson, build: Build): void {
    this.hasEarlierLabels = true;
    this.store(keyOf(request), label, build);
  }

  label(requests: LabelRequest[]): Promise<Answer>[] {
    const fresh: LabelRequest[] = [];
    const settlers: ((answer: Promise<Answer>) => void)[] = [];
    const answers = requests.map((request) => {
      const known = request.repeats || this.hasEarlierLabels ? this.recall(keyOf(request)) : undefined;
      if (known !== undefined) {
        this.recalled++;
        return known;
      }
      fresh.push(request);
      const answer = new Promise<Answer>((resolve) => settlers.push(resolve));
      return request.repeats ? this.remember(keyOf(request), answer) : answer;
    });
    for (const [index, answer] of this.inner.label(fresh).entries()) must(settlers[index])(answer);
    return answers;
  }

  close(reason?: unknown): Promise<void> {
    return this.inner.close(reason);
  }

  forget(): void {
    this.labels.close();
  }

  private recall(key: string): Promise<Answer> | undefined {
    const stored = this.labels.get(key);
    if (stored === undefined) return this.underway.get(key);
    const start = stored.indexOf(' ');
    return Promise.resolve(
      ok({ label: stored.slice(start + 1), build: must(this.builds[Number(stored.slice(0, start))]) }),
    );
  }

  private remember(key: string, pending: Promise<Answer>): Promise<Answer> {
    const stored = pending.then((answer) => {
      if (answer.ok) this.store(key, answer.value.label, answer.value.build);
      this.underway.delete(key);
      return answer;
    });
    this.underway.set(key, stored);
    return stored;
  }

  private store(key: string, label: LabelJson, build: Build): void {
    const number = this.buildNumbers.numberOf(buildKey(build));
    this.builds[number] ??= build;
    this.labels.add(key, `${number} ${label}`);
  }
}
