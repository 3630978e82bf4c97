// Chooses the plan's rows among the candidates, within the quotas and the limit per game.

import type { PlanRow } from '../dataset/row.js';
import { must } from '../errors.js';
import { NumberSet } from '../io/number-set.js';
import { KeySpill } from '../io/spill.js';
import type { Cell } from '../io/table/columns.js';
import { addTo } from '../numbers.js';
import { type Candidate, CandidateRows, gameNumber, rowKey } from './candidate.js';
import type { PlanOptions } from './options.js';
import { apportion, parseStratum, quotasOf, Reservoir } from './quotas.js';
import type { KeptRow } from './stored-rows.js';

/** Spare samples per stratum, for rows that lose their position or their game to another stratum. */
const MOST_SPARE = 50_000;

export interface Shortfall {
  source_category: string | null;
  phase: string | null;
  min_elo: number | null;
  wanted: number;
  found: number;
}

/** Takes candidates in input order, keeps their rows on disk, and in the end chooses among them. */
export class Sampler {
  /** The rows of an old plan. They come first, and are all chosen. */
  keptRows = 0;
  private readonly keptKeys = new NumberSet();
  private readonly keptByStratum = new Map<string, number>();
  /** Counts the rows of each game compactly: it holds the game's number plus 0, 1 and so on, once for each. */
  private readonly gameRows = new NumberSet();
  private readonly stored = new CandidateRows();
  /** Used in place of the reservoirs if there is no `--rows`. */
  private readonly keys = new KeySpill();
  private readonly reservoirs = new Map<string, Reservoir>();
  private readonly bands = new Set<number | null>();
  private readonly sources: { name: string; firstSerial: number }[] = [];
  private chosen = new Uint8Array(0);
  private serial = 0;

  constructor(private readonly options: PlanOptions) {
    if (!options.ratingBands) this.addBand(null);
  }

  /** For each stratum, the priority above which nothing can get in any more. */
  thresholds(): Map<string, number> {
    return new Map(Array.from(this.reservoirs, ([key, { capacity, threshold }]) => [key, capacity ? threshold : -1]));
  }

  /** Names the source of the candidates that follow. */
  beginSource(name: string): void {
    this.sources.push({ name, firstSerial: this.serial });
  }

  /** The chosen row with this number, and its source. */
  rowAt(row: number): { cells: Cell[]; source: string } {
    let passed = 0;
    const serial = this.chosen.findIndex((isChosen) => isChosen === 1 && passed++ === row);
    const [cells] = [...this.stored.read(new Uint8Array(serial + 1).fill(1, serial))].flat();
    return { cells: must(cells), source: must(this.sources.findLast(({ firstSerial }) => firstSerial <= serial)).name };
  }

  /** Takes rows of an old plan. Call this before any `add`. */
  keep(rows: readonly KeptRow[]): void {
    for (const { stratum = '', fen, game } of rows) {
      if (stratum && !this.keptByStratum.has(stratum)) this.addBand(parseStratum(stratum)[2]);
      addTo(this.keptByStratum, stratum);
      this.keptKeys.add(rowKey(fen, game, this.options));
      const number = gameNumber(game);
      if (number !== undefined) this.countRow(number);
    }
    this.keptRows += rows.length;
    this.serial = this.keptRows;
    this.stored.add(rows);
  }

  isKept({ fen, game }: PlanRow): boolean {
    return this.keptRows > 0 && this.keptKeys.has(rowKey(fen, game, this.options));
  }

  /** Those of one game's candidates that its kept rows leave room for. */
  besideKept(candidates: Candidate[]): Candidate[] {
    const { rows, perGame } = this.options;
    const fresh = candidates.filter(({ key }) => !this.keptKeys.has(key));
    // With quotas, the limit per game is applied when they are filled.
    if (!fresh[0] || rows !== undefined) return fresh;
    let kept = 0;
    while (kept < perGame && this.gameRows.has(fresh[0].game + kept)) kept++;
    return fresh.slice(0, perGame - kept);
  }

  add(candidates: readonly Candidate[]): void {
    const admitted: Candidate[] = [];
    for (const candidate of candidates) {
      const { stratum, priority, key, game } = candidate;
      if (this.options.rows === undefined) this.keys.add(String(key), 0, this.serial);
      else {
        if (!this.reservoirs.has(stratum)) this.addBand(parseStratum(stratum)[2]);
        const reservoir = this.reservoirs.get(stratum);
        if (!reservoir?.capacity || priority > reservoir.threshold) continue;
        reservoir.add([priority, key, game, this.serial]);
      }
      this.serial++;
      admitted.push(candidate);
    }
    this.stored.add(admitted);
  }

  /** Settles which rows are in the plan. */
  async choose(signal: AbortSignal): Promise<{ rows: number; shortfalls: Shortfall[] }> {
    this.chosen = new Uint8Array(this.serial).fill(1, 0, this.keptRows);
    if (this.options.rows !== undefined) return this.fillQuotas(this.options.rows);
    let rows = this.keptRows;
    await this.keys.forEachGroup((_, serials) => {
      this.chosen[must(serials[0])] = 1;
      rows++;
    }, signal);
    return { rows, shortfalls: [] };
  }

  /** The chosen rows, in input order. */
  rows(): Generator<Cell[][]> {
    return this.stored.read(this.chosen);
  }

  close(): void {
    this.stored.close();
    this.keys.close();
  }

  /** False if the game has all its rows already. */
  private countRow(game: number): boolean {
    const { perGame } = this.options;
    if (perGame === Infinity) return true;
    for (let row = 0; row < perGame; row++) if (this.gameRows.add(game + row)) return true;
    return false;
  }

  /** Each new rating band shrinks the share of the others. */
  private addBand(band: number | null): void {
    const { rows, ratingBands } = this.options;
    if (rows === undefined || this.bands.has(band)) return;
    this.bands.add(band);
    const quotas = quotasOf(this.options, this.bands);
    for (const [key, quota] of quotas) {
      const needsSpare = ratingBands || (quotas.size > 1 && quota > 0);
      const capacity = needsSpare ? Math.ceil(1.5 * quota) + Math.min(2 * rows, MOST_SPARE) : quota;
      const reservoir = this.reservoirs.get(key) ?? new Reservoir(capacity);
      reservoir.capacity = Math.min(reservoir.capacity, capacity);
      this.reservoirs.set(key, reservoir);
    }
  }

  private fillQuotas(total: number): { rows: number; shortfalls: Shortfall[] } {
    const most = Math.min(total, this.serial);
    const taken = new NumberSet(most);
    this.gameRows.reserve(most);
    // Kept rows count toward their quotas. Where they exceed one, the others make room.
    const keptOf = (key: string): number => this.keptByStratum.get(key) ?? 0;
    const quotas = [...quotasOf(this.options, this.bands)];
    const lacking = quotas.map(([key, quota]) => [key, Math.max(0, quota - keptOf(key))] as const);
    const toDraw =
      this.keptRows && lacking.some(([, rows]) => rows) ? apportion(total - this.keptRows, lacking) : lacking;
    const strata = [...toDraw].map(([key, wanted]) => ({ key, wanted, found: 0 }));
    // The scarcest stratum chooses first, since its games are the hardest to replace.
    const plenty = ({ key, wanted }: (typeof strata)[number]): number => {
      const { size, threshold } = must(this.reservoirs.get(key));
      return size / threshold / (wanted || 1);
    };
    for (const stratum of strata.toSorted((a, b) => plenty(a) - plenty(b))) {
      for (const [, key = 0, game = 0, serial = 0] of must(this.reservoirs.get(stratum.key)).best()) {
        if (stratum.found === stratum.wanted) break;
        if (taken.has(key) || !this.countRow(game)) continue;
        taken.add(key);
        this.chosen[serial] = 1;
        stratum.found++;
      }
    }
    const shortfalls = strata
      .filter(({ found, wanted }) => found < wanted)
      .map(({ key, wanted, found }) => {
        const [source_category, phase, min_elo] = parseStratum(key);
        return { source_category, phase, min_elo, wanted: keptOf(key) + wanted, found: keptOf(key) + found };
      });
    return { rows: strata.reduce((sum, { found }) => sum + found, this.keptRows), shortfalls };
  }
}
