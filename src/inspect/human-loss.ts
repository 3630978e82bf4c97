// What people's moves give away, per rating band, and the temperature at which the policy gives away as much.

import { lossesOf } from '../chess/score.js';
import { ClusteredMean } from '../clustered-mean.js';
import type { ScoredFolder } from '../dataset/scored.js';
import type { ScoredBatch } from '../dataset/scored-batch.js';
import { must } from '../errors.js';
import { RATING_BAND } from '../games/rating-band.js';
import { KeySpill } from '../io/spill.js';
import { type PolicySettings, policyValues } from '../recipe/policy.js';
import { expectedLosses, LossCurve } from './loss-curve.js';

/** A band with fewer of either is marked thin, since even its standard error is unreliable. */
export const LEAST = { positions: 200, games: 30 };
export const SHALLOW_DEPTH = 5;
/** A spill holds whole numbers, so losses go into it in these units per point. */
const LOSS_UNITS = 1e7;

/** Losses are in percentage points of win chance. */
export interface HumanPlay {
  positions: number;
  games: number;
  human_loss: number | null;
  human_loss_se: number | null;
}

export interface Band extends HumanPlay {
  min_elo: number;
  max_elo: number;
  thin: boolean;
  top_move_agreement: number;
  /** Null if no temperature gives the humans' loss on train. */
  temperature: number | null;
  train: HumanPlay & { policy_loss: number | null };
  held_out: HumanPlay & { policy_loss: number | null };
}

export interface Calibration {
  positions: number;
  /** Rows without a played move or a rating, or with weight 0. */
  skipped_rows: number;
  /** Of the positions, those with a line of at most `SHALLOW_DEPTH`. */
  shallow_share: number;
  bands: Band[];
}

function humanPlay({ count, clusters, mean, standardError }: ClusteredMean): HumanPlay {
  return { positions: count, games: clusters, human_loss: mean, human_loss_se: standardError };
}

class BandTally {
  agreements = 0;
  readonly all = new ClusteredMean();
  readonly train = { humans: new ClusteredMean(), policy: new LossCurve() };
  readonly heldOut = { humans: new ClusteredMean(), policy: new LossCurve() };

  result(minElo: number): Band {
    const all = humanPlay(this.all);
    const target = this.train.humans.mean;
    const temperature = target === null ? null : this.train.policy.temperatureFor(target);
    const side = ({ humans, policy }: BandTally['train']): Band['train'] => ({
      ...humanPlay(humans),
      policy_loss: temperature === null ? null : policy.lossAt(temperature),
    });
    return {
      min_elo: minElo,
      max_elo: minElo + RATING_BAND - 1,
      ...all,
      thin: all.positions < LEAST.positions || all.games < LEAST.games,
      top_move_agreement: this.agreements / all.positions,
      temperature,
      train: side(this.train),
      held_out: side(this.heldOut),
    };
  }
}

/** What keeps a folder from being measured against human play, if anything does. */
export function calibrationObstacle({ manifest }: ScoredFolder): 'manifest' | 'columns' | 'multipv' | undefined {
  if (!manifest) return 'manifest';
  const has = (wanted: string): boolean => manifest.extra_columns.some(({ name }) => name === wanted);
  if (!has('played_move') || !has('player_elo')) return 'columns';
  return manifest.recipe.multipv === 'all' ? undefined : 'multipv';
}

interface PlayedMove {
  band: number;
  game: string;
  isHeldOut: boolean;
  isTopMove: boolean;
  isShallow: boolean;
  loss: number;
  policyLosses: number[];
}

export interface PlayResult {
  /** All rows of the batch, with those that cannot be measured. */
  length: number;
  played: PlayedMove[];
}

export function measurePlay(batch: ScoredBatch, policy: PolicySettings): PlayResult {
  const { moves } = batch;
  const played = batch.rating.flatMap((rating, at): PlayedMove | [] => {
    const place = moves.find(at, batch.playedMove[at]) - moves.start(at);
    if (place < 0 || typeof rating !== 'number' || rating <= 0 || batch.zeroWeight[at]) return [];
    const scored = moves.scored(at);
    const losses = lossesOf(scored.map(({ score }) => score));
    const values = policyValues(scored, policy);
    return {
      band: Math.floor(rating / RATING_BAND),
      game: must(batch.game[at]),
      isHeldOut: batch.split[at] !== 'train',
      isTopMove: values[place] === Math.max(...values),
      isShallow: moves
        .field('depth')
        .subarray(moves.start(at), moves.end(at))
        .some((depth) => depth <= SHALLOW_DEPTH),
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

  merge({ length, played }: PlayResult): void {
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

  async result(signal: AbortSignal): Promise<Calibration> {
    await this.losses.forEachGroup(([tag = 0], losses) => {
      const band = must(this.bands.get(tag >> 1));
      const total = losses.reduce((sum, loss) => sum + loss, 0) / LOSS_UNITS;
      band.all.addCluster(total, losses.length);
      (tag % 2 ? band.heldOut : band.train).humans.addCluster(total, losses.length);
    }, signal);
    const { positions, skipped, shallow } = this.counts;
    return {
      positions,
      skipped_rows: skipped,
      shallow_share: shallow / (positions || 1),
      bands: [...this.bands].sort((a, b) => a[0] - b[0]).map(([number, band]) => band.result(number * RATING_BAND)),
    };
  }

  close(): void {
    this.losses.close();
  }
}
