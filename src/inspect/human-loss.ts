// What people's moves give away, per rating band, and the temperature at which the policy gives away as much.

import { lossesOf } from '../chess/score.js';
import type { ScoredBatch } from '../dataset/scored-folder.js';
import { must } from '../errors.js';
import { RATING_BAND } from '../games/rating-band.js';
import { KeySpill } from '../io/spill.js';
import { ClusteredMean, clamp } from '../numbers.js';
import { type PolicySettings, policyValues } from '../recipe/policy.js';

/** A band with fewer of either is marked thin, since even its standard error is unreliable. */
export const LEAST = { positions: 200, games: 30 };
export const SHALLOW_DEPTH = 5;
/** A spill holds whole numbers, so losses go into it in these units per point. */
const LOSS_UNITS = 1e7;

/** From 0.001 to 10. At this spacing, interpolating is exact to about 0.1%. */
const GRID = { first: 0.001, stepsPerDecade: 32, size: 4 * 32 + 1 };

const temperatureAt = (step: number): number => GRID.first * 10 ** (step / GRID.stepsPerDecade);
const TEMPERATURES = Array.from({ length: GRID.size }, (_, step) => temperatureAt(step));

/** One position's expected loss at every temperature, from each move's `policyValues` and its loss. */
function expectedLosses(values: readonly number[], losses: readonly number[]): number[] {
  const best = Math.max(...values);
  return TEMPERATURES.map((temperature) => {
    let weights = 0;
    let weightedLoss = 0;
    for (let move = 0; move < values.length; move++) {
      const weight = Math.exp(((values[move] as number) - best) / temperature);
      weights += weight;
      weightedLoss += weight * (losses[move] as number);
    }
    return weightedLoss / weights;
  });
}

/** The policy's mean expected loss at every temperature, so that one pass over the rows is enough to fit one. */
class LossCurve {
  private readonly totals = new Float64Array(GRID.size);
  private positions = 0;

  /** Takes one position's `expectedLosses`. */
  add(losses: readonly number[]): void {
    for (let step = 0; step < GRID.size; step++) this.totals[step] = must(this.totals[step]) + must(losses[step]);
    this.positions++;
  }

  /** Null if the loss is beyond the curve's ends. */
  temperatureFor(loss: number): number | null {
    const above = this.totals.findIndex((total) => total / this.positions >= loss);
    if (above <= 0) return null;
    const [low, high] = [this.meanAt(above - 1), this.meanAt(above)];
    return temperatureAt(above - 1 + (loss - low) / (high - low));
  }

  lossAt(temperature: number): number | null {
    if (!this.positions) return null;
    const step = GRID.stepsPerDecade * Math.log10(temperature / GRID.first);
    const below = clamp(Math.floor(step), 0, GRID.size - 2);
    return this.meanAt(below) + (step - below) * (this.meanAt(below + 1) - this.meanAt(below));
  }

  private meanAt(step: number): number {
    return must(this.totals[step]) / this.positions;
  }
}

export type Calibration = Awaited<ReturnType<CalibrationTally['result']>>;
export type Band = Calibration['bands'][number];

/** Losses are in percentage points of win chance. */
function humanPlay({ count, clusters, mean, standardError }: ClusteredMean) {
  return { positions: count, games: clusters, human_loss: mean, human_loss_se: standardError };
}

class BandTally {
  agreements = 0;
  readonly all = new ClusteredMean();
  readonly train = { humans: new ClusteredMean(), policy: new LossCurve() };
  readonly heldOut = { humans: new ClusteredMean(), policy: new LossCurve() };

  result(minElo: number) {
    const all = humanPlay(this.all);
    const target = this.train.humans.mean;
    const temperature = target === null ? null : this.train.policy.temperatureFor(target);
    const figuresOf = ({ humans, policy }: BandTally['train']) => ({
      ...humanPlay(humans),
      policy_loss: temperature === null ? null : policy.lossAt(temperature),
    });
    return {
      min_elo: minElo,
      max_elo: minElo + RATING_BAND - 1,
      ...all,
      thin: all.positions < LEAST.positions || all.games < LEAST.games,
      top_move_agreement: this.agreements / all.positions,
      /** Null if no temperature gives the humans' loss on train. */
      temperature,
      train: figuresOf(this.train),
      held_out: figuresOf(this.heldOut),
    };
  }
}

/** `length` counts all rows of the batch, also those that cannot be measured. */
export function measurePlay(batch: ScoredBatch, policy: PolicySettings) {
  const { moves } = batch;
  const played = batch.rating.flatMap((rating, at) => {
    const place = moves.find(at, batch.playedMove[at]) - moves.start(at);
    if (place < 0 || typeof rating !== 'number' || rating <= 0 || batch.zeroWeight[at]) return [];
    const scored = moves.scored(at);
    const losses = lossesOf(scored.map(({ score }) => score));
    const values = policyValues(scored, policy);
    const depths = moves.field('depth').subarray(moves.start(at), moves.end(at));
    return {
      band: Math.floor(rating / RATING_BAND),
      game: must(batch.game[at]),
      isHeldOut: batch.split[at] !== 'train',
      isTopMove: values[place] === Math.max(...values),
      isShallow: depths.some((depth) => depth <= SHALLOW_DEPTH),
      loss: must(losses[place]),
      policyLosses: expectedLosses(values, losses),
    };
  });
  return { length: batch.length, played };
}

export class CalibrationTally {
  private readonly bands = new Map<number, BandTally>();
  /** By band and game. The tag is twice the band, plus 1 if the row is held out. */
  private readonly losses = new KeySpill();
  private readonly counts = { positions: 0, skipped: 0, shallow: 0 };

  merge({ length, played }: ReturnType<typeof measurePlay>): void {
    for (const { band: number, game, isHeldOut, isTopMove, isShallow, loss, policyLosses } of played) {
      const band = this.bands.get(number) ?? new BandTally();
      this.bands.set(number, band);
      (isHeldOut ? band.heldOut : band.train).policy.add(policyLosses);
      if (isTopMove) band.agreements++;
      if (isShallow) this.counts.shallow++;
      this.losses.add(`${number} ${game}`, 2 * number + Number(isHeldOut), Math.round(LOSS_UNITS * loss));
    }
    this.counts.positions += played.length;
    this.counts.skipped += length - played.length;
  }

  async result(signal: AbortSignal) {
    await this.losses.forEachGroup(([tag = 0], losses) => {
      const band = must(this.bands.get(tag >> 1));
      const total = losses.reduce((sum, loss) => sum + loss, 0) / LOSS_UNITS;
      band.all.addCluster(total, losses.length);
      (tag % 2 ? band.heldOut : band.train).humans.addCluster(total, losses.length);
    }, signal);
    const { positions, skipped, shallow } = this.counts;
    return {
      positions,
      /** Rows without a played move or a rating, or with weight 0. */
      skipped_rows: skipped,
      shallow_share: shallow / (positions || 1),
      bands: [...this.bands].sort((a, b) => a[0] - b[0]).map(([number, band]) => band.result(number * RATING_BAND)),
    };
  }

  close(): void {
    this.losses.close();
  }
}
