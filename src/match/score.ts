// The score of a match, and its Elo difference with a 95% interval that takes pairs of games as the independent draws.

import { must } from '../errors.js';
import { ClusteredMean, clamp } from '../numbers.js';
import type { Forfeit, GameRecord } from './game.js';

const Z_95 = 1.959964;
/** A clean sweep would be infinite, which JSON cannot hold. */
export const MAX_ELO = 1200;
/** Pairs of the widest possible scatter that are added to those seen. A few pairs that happen to agree prove little. */
const PRIOR_PAIRS = 2;
const FORFEITS_LISTED = 100;

export function eloOfScore(score: number): number {
  const odds = Math.max(0, score) / Math.max(0, 1 - score);
  return clamp(400 * Math.log10(odds), -MAX_ELO, MAX_ELO);
}

/**
 * Takes the points, with a cluster for each pair. The interval is Wilson's, which holds for lopsided scores too, on as many
 * coin tosses as would scatter as much as the pairs do.
 */
export function estimateElo({ mean, standardError, clusters: pairs }: ClusteredMean) {
  const score = mean ?? 0.5;
  const widest = score * (1 - score);
  const seen = widest && standardError !== null ? (standardError ** 2 * pairs) / widest : 1;
  const dispersion = ((pairs - 1) * seen + PRIOR_PAIRS) / (pairs - 1 + PRIOR_PAIRS);
  const pull = (Z_95 ** 2 * dispersion) / pairs;
  const middle = (score + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * widest + pull ** 2 / 4) / (1 + pull);
  return { elo: eloOfScore(score), elo_low: eloOfScore(middle - reach), elo_high: eloOfScore(middle + reach) };
}

export type MatchResult = ReturnType<Scoreboard['result']>;

/** For the first player. docs/playing.md defines the figures. */
export class Scoreboard {
  readonly counts = { games: 0, wins: 0, draws: 0, losses: 0 };
  readonly forfeits: Forfeit[] = [];
  private readonly endings: Record<string, number> = {};
  private readonly pairs = new ClusteredMean();
  private pair = { number: 0, points: 0, games: 0 };

  /** In the order of their numbers. A stopped match has gaps. */
  add({ number, result, ending, forfeit }: GameRecord): void {
    const points = result === '1/2-1/2' ? 0.5 : Number((result === '1-0') === (number % 2 === 1));
    this.counts.games++;
    this.counts[points === 1 ? 'wins' : points ? 'draws' : 'losses']++;
    if (Math.ceil(number / 2) !== this.pair.number) this.beginPair(Math.ceil(number / 2));
    this.pair.points += points;
    this.pair.games++;
    const key = ending.replace(/\W/g, '_');
    this.endings[key] = (this.endings[key] ?? 0) + 1;
    if (forfeit && this.forfeits.length < FORFEITS_LISTED) this.forfeits.push(forfeit);
  }

  /** It takes at least one game. */
  result() {
    this.beginPair(0);
    const { counts, pairs, endings, forfeits } = this;
    const score = { score: must(pairs.mean), score_se: pairs.standardError };
    return { ...counts, ...score, ...estimateElo(pairs), endings, forfeits };
  }

  private beginPair(number: number): void {
    if (this.pair.games) this.pairs.addCluster(this.pair.points, this.pair.games);
    this.pair = { number, points: 0, games: 0 };
  }
}
