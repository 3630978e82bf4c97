// Predictions that were made beforehand, by a model elsewhere or by another teacher. They wait on disk, by position.

import { parsePosition, withoutClocks } from '../chess/position.js';
import { type JobContext, type Log, withProgress } from '../context.js';
import { openScoredFolder } from '../dataset/scored.js';
import { must } from '../errors.js';
import { DiskMap } from '../io/disk-map.js';
import type { NumberSet } from '../io/number-set.js';
import type { Prediction, Predictor, Query } from '../players/predictor.js';
import type { Vocabulary } from '../players/vocabulary.js';
import { hashNumber } from '../random.js';
import { plural } from '../text.js';
import { readScoredRows } from './target.js';
import { masked, type Unmasked, unmaskedLabel } from './unmasked.js';

/** From the most exact. One position can be in several rows, with other histories and so with other predictions. */
const keysOf = (fen: string, row: number | undefined): string[] => [
  ...(row === undefined ? [] : [`${row} ${fen}`]),
  fen,
  withoutClocks(fen),
];

const joined = (a: Unmasked, b: Unmasked): Unmasked => ({
  moves: [...must(a.moves), ...must(b.moves)],
  logits: [...a.logits, ...b.logits],
  value: a.value ?? b.value,
});

/** What is kept under one of a position's keys. */
interface Entry {
  /** The number of the first prediction. */
  first: number;
  count: number;
  /** Some later prediction is not like the first. */
  differs?: boolean;
  asked?: number;
}

export class StoredPredictions implements Predictor {
  readonly history = 'unused';
  readonly concurrency = 1;
  readonly batchSize = 32;
  /** From a position's keys to an `Entry`, from `KEY #N` to the number of a later prediction, and from a number to that. */
  private readonly map: DiskMap;
  private count = 0;
  private hasPolicies = false;
  /** Those for a position that was asked about, which differ from its first and have not been used. */
  private unused = 0;
  /** Consecutive rows of single moves, which are stored together. */
  private pending: { fen: string; row: number | undefined; unmasked: Unmasked } | undefined;

  constructor(
    mostRows: number,
    private readonly log: Log,
    private readonly vocabulary?: Vocabulary,
  ) {
    this.map = new DiskMap(5 * mostRows);
  }

  /** `fen` is normalised. Returns the prediction's number. */
  add(fen: string, row: number | undefined, unmasked: Unmasked): number {
    const [number, json] = [this.count++, JSON.stringify(unmasked)];
    this.hasPolicies ||= unmasked.logits.length > 0 && !unmasked.isBareMove;
    this.map.add(String(number), json);
    for (const key of keysOf(fen, row)) {
      const entry = this.read<Entry>(key) ?? { first: number, count: 0 };
      if (entry.count++) {
        this.map.add(`${key} #${entry.count - 1}`, String(number));
        entry.differs ||= json !== this.map.get(String(entry.first));
      }
      this.map.set(key, JSON.stringify(entry));
    }
    return number;
  }

  /** For a table with a row for each move, in any order. */
  addMove(fen: string, row: number | undefined, unmasked: Unmasked): void {
    if (this.pending?.fen !== fen || this.pending.row !== row) this.storePending();
    this.pending = { fen, row, unmasked: this.pending ? joined(this.pending.unmasked, unmasked) : unmasked };
  }

  predict(queries: readonly Query[]): Promise<(Prediction | undefined)[]> {
    this.storePending();
    return Promise.resolve(queries.map((query) => this.find(query)));
  }

  close(): Promise<void> {
    if (this.unused) {
      this.log.warn(
        `${plural(this.unused, 'prediction')} went unused, being further answers for a position. ` +
          'If they are for other rows, add a plan_index column. If they are other moves, add a probability column.',
      );
    }
    return Promise.resolve(this.map.close());
  }

  private read<T>(key: string): T | undefined {
    const json = this.map.get(key);
    return json && JSON.parse(json);
  }

  private storePending(): void {
    if (!this.pending) return;
    const { fen, row, unmasked } = this.pending;
    const number = this.map.get(`moves ${row} ${fen}`);
    if (number) this.map.set(number, JSON.stringify(joined(must(this.read(number)), unmasked)));
    else this.map.add(`moves ${row} ${fen}`, String(this.add(fen, row, unmasked)));
    this.pending = undefined;
  }

  /** Where a position repeats, as an opening does with other ratings, its predictions are taken in turn. */
  private numberFor(key: string, entry: Entry): string {
    const { first, count, differs, asked = 0 } = entry;
    if (!differs) return String(first);
    this.map.set(key, JSON.stringify({ ...entry, asked: asked + 1 }));
    this.unused += asked ? -Number(asked < count) : count - 1;
    return this.map.get(`${key} #${asked}`) ?? String(first);
  }

  private find(query: Query): Prediction | undefined {
    for (const key of keysOf(query.game.position.fen, query.row)) {
      const entry = this.read<Entry>(key);
      if (!entry) continue;
      const unmasked = must(this.read<Unmasked>(this.numberFor(key, entry)));
      // Among policies, an empty answer must count in their measures too.
      if (!unmasked.logits.length) unmasked.isBareMove = !this.hasPolicies;
      return masked(query, unmasked, this.vocabulary);
    }
    return undefined;
  }
}

export const positionNumber = (fen: string): number => hashNumber(withoutClocks(fen));

/** The labels of another dataset. `wanted` has the `positionNumber` of all that will be asked, and no others are kept. */
export async function loadLabels(
  folder: string,
  wanted: NumberSet,
  chess960: boolean,
  context: JobContext,
): Promise<StoredPredictions> {
  const source = await openScoredFolder(folder, context);
  const stored = new StoredPredictions(source.rows, context.log);
  await withProgress(context, { title: 'Reading labels', unit: 'rows', total: source.rows }, async (progress) => {
    for await (const rows of progress.track(readScoredRows(source, []))) {
      for (const { fen, index, reference } of rows) {
        // A position that is not valid cannot be one of the target's.
        const position = parsePosition(fen, chess960);
        if (position.ok && reference?.moves.length && wanted.has(positionNumber(position.value.fen)))
          stored.add(position.value.fen, index, unmaskedLabel(reference));
      }
    }
  });
  return stored;
}
