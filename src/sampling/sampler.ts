import { PHASES } from '../chess/position.js';
import { must } from '../errors.js';
import type { Cell } from '../io/columns.js';
import { NumberSet } from '../io/number-set.js';
import { KeySpill } from '../io/spill.js';
import { compareText } from '../text.js';
import type { Candidate, Stratum } from './candidate.js';
import { CandidateRows } from './candidate-rows.js';
import { Reservoir } from './reservoir.js';

/** Spare samples per stratum, for rows that lose their position or their game to another stratum. */
const MOST_SPARE = 50_000;

export interface Quotas {
  /** Without it, every distinct position is kept. */
  rows: number | undefined;
  perGame: number;
  categories: Map<string, number> | undefined;
  phases: number[] | undefined;
  bandWidth: number | undefined;
}

export interface Shortfall {
  source_category: string | null;
  phase: string | null;
  min_elo: number | null;
  wanted: number;
  found: number;
}

/** Whole numbers in proportion to the weights, that add up to `total`. */
function apportion(total: number, weights: readonly number[]): number[] {
  const sum = weights.reduce((a, b) => a + b, 0);
  const exact = weights.map((weight) => (total * weight) / sum);
  const shares = exact.map(Math.floor);
  const byRemainder = [...exact.keys()].sort((a, b) => (must(exact[b]) % 1) - (must(exact[a]) % 1));
  for (const index of byRemainder.slice(0, total - shares.reduce((a, b) => a + b, 0)))
    shares[index] = must(shares[index]) + 1;
  return shares;
}

/** Takes candidates in input order, keeps their rows on disk, and in the end chooses among them. */
export class Sampler {
  /** The rows of an old plan. They come first, and are all chosen. */
  keptRows = 0;
  private readonly keptByStratum = new Map<string, number>();
  private readonly stored = new CandidateRows();
  private readonly positions = new KeySpill();
  private readonly reservoirs = new Map<string, Reservoir>();
  private readonly bands = new Set<number | null>();
  private readonly sources: { name: string; firstSerial: number }[] = [];
  private chosen = new Uint8Array(0);
  private serial = 0;

  constructor(
    private readonly quotas: Quotas,
    private readonly keptRowsOf: (game: number) => number,
  ) {
    if (!quotas.bandWidth) this.addBand(null);
  }

  thresholds(): Map<string, number> {
    return new Map(Array.from(this.reservoirs, ([key, { capacity, threshold }]) => [key, capacity ? threshold : -1]));
  }

  /** Names the source of the candidates that follow. */
  beginSource(name: string): void {
    this.sources.push({ name, firstSerial: this.serial });
  }

  /** The source of the chosen row with this number. */
  sourceOf(row: number): string {
    let passed = 0;
    const serial = this.chosen.findIndex((isChosen) => isChosen === 1 && passed++ === row);
    return must(this.sources.findLast(({ firstSerial }) => firstSerial <= serial)).name;
  }

  /** Call this before any `add`. */
  keep(candidates: readonly Candidate[]): void {
    for (const { stratum } of candidates) {
      if (stratum && !this.keptByStratum.has(stratum)) this.addBand((JSON.parse(stratum) as Stratum)[2]);
      this.keptByStratum.set(stratum, (this.keptByStratum.get(stratum) ?? 0) + 1);
    }
    this.serial = this.keptRows += candidates.length;
    this.stored.add(candidates);
  }

  /** Each game's candidates. Without quotas all are chosen, so here is where kept rows count against their game. */
  addGames(games: readonly Candidate[][]): void {
    const { rows, perGame } = this.quotas;
    const room = ([first]: Candidate[]): number =>
      first && rows === undefined ? perGame - this.keptRowsOf(first.game) : Infinity;
    this.add(games.flatMap((offers) => offers.slice(0, room(offers))));
  }

  add(candidates: readonly Candidate[]): void {
    const admitted: Candidate[] = [];
    for (const candidate of candidates) {
      if (this.quotas.rows === undefined) this.positions.add(String(candidate.position), 0, this.serial);
      else {
        if (!this.reservoirs.has(candidate.stratum)) this.addBand((JSON.parse(candidate.stratum) as Stratum)[2]);
        const reservoir = this.reservoirs.get(candidate.stratum);
        if (!reservoir?.capacity || candidate.priority > reservoir.threshold) continue;
        reservoir.add({ ...candidate, serial: this.serial });
      }
      this.serial++;
      admitted.push(candidate);
    }
    this.stored.add(admitted);
  }

  /** Settles which rows are in the plan. */
  async choose(signal: AbortSignal): Promise<{ rows: number; shortfalls: Shortfall[] }> {
    this.chosen = new Uint8Array(this.serial).fill(1, 0, this.keptRows);
    if (this.quotas.rows !== undefined) return this.fillQuotas(this.quotas.rows);
    let rows = this.keptRows;
    await this.positions.forEachGroup((_, serials) => {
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
    this.positions.close();
  }

  private wanted(): Map<string, number> {
    const { rows = 0, categories, phases } = this.quotas;
    const bands = [...this.bands].sort((a, b) => Number(a) - Number(b));
    const categoryNames = categories ? [...categories.keys()].sort(compareText) : [null];
    const perBand = apportion(
      rows,
      bands.map(() => 1),
    );
    const wanted = new Map<string, number>();
    for (const [band, bandRows] of perBand.entries()) {
      const perCategory = apportion(
        bandRows,
        categoryNames.map((name) => categories?.get(name ?? '') ?? 1),
      );
      for (const [category, categoryRows] of perCategory.entries()) {
        for (const [phase, count] of apportion(categoryRows, phases ?? [1]).entries()) {
          const stratum: Stratum = [
            categoryNames[category] ?? null,
            phases ? must(PHASES[phase]) : null,
            bands[band] ?? null,
          ];
          wanted.set(JSON.stringify(stratum), count);
        }
      }
    }
    return wanted;
  }

  /** Each new rating band shrinks the share of the others. */
  private addBand(band: number | null): void {
    const { rows, bandWidth } = this.quotas;
    if (rows === undefined || this.bands.has(band)) return;
    this.bands.add(band);
    const wanted = this.wanted();
    for (const [key, count] of wanted) {
      const isAlone = wanted.size === 1 && !bandWidth;
      const capacity =
        isAlone || (!count && !bandWidth) ? count : Math.ceil(1.5 * count) + Math.min(2 * rows, MOST_SPARE);
      const reservoir = this.reservoirs.get(key) ?? new Reservoir(capacity);
      reservoir.capacity = Math.min(reservoir.capacity, capacity);
      this.reservoirs.set(key, reservoir);
    }
  }

  private fillQuotas(total: number): { rows: number; shortfalls: Shortfall[] } {
    const { perGame } = this.quotas;
    const most = Math.min(total, this.serial);
    const positions = new NumberSet(most);
    const gameSlots = new NumberSet(most);
    const takeSlot = (game: number): boolean => {
      for (let slot = this.keptRowsOf(game); slot < perGame; slot++)
        if (perGame === Infinity || gameSlots.add(game + slot)) return true;
      return false;
    };
    // Kept rows count toward their quotas. Where they exceed one, the others make room.
    const quotas = Array.from(this.wanted(), ([key, wanted]) => ({
      key,
      wanted,
      kept: this.keptByStratum.get(key) ?? 0,
    }));
    const lacking = quotas.map(({ wanted, kept }) => Math.max(0, wanted - kept));
    const toDraw = this.keptRows && lacking.some(Boolean) ? apportion(total - this.keptRows, lacking) : lacking;
    const strata = quotas.map(({ key, kept }, at) => ({
      key,
      kept,
      wanted: must(toDraw[at]),
      reservoir: must(this.reservoirs.get(key)),
      found: 0,
    }));
    // The scarcest stratum chooses first, since its games are the hardest to replace.
    const plenty = ({ reservoir, wanted }: (typeof strata)[number]): number =>
      reservoir.size / reservoir.threshold / (wanted || 1);
    for (const stratum of strata.toSorted((a, b) => plenty(a) - plenty(b))) {
      for (const { position, game, serial } of stratum.reservoir.best()) {
        if (stratum.found === stratum.wanted) break;
        if (positions.has(position) || !takeSlot(game)) continue;
        positions.add(position);
        this.chosen[serial] = 1;
        stratum.found++;
      }
    }
    const shortfalls = strata
      .filter(({ found, wanted }) => found < wanted)
      .map(({ key, kept, wanted, found }) => {
        const [source_category, phase, min_elo] = JSON.parse(key) as Stratum;
        return { source_category, phase, min_elo, wanted: kept + wanted, found: kept + found };
      });
    return { rows: strata.reduce((sum, { found }) => sum + found, this.keptRows), shortfalls };
  }
}
