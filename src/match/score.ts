// The score of a match, and its Elo difference with a 95% interval that takes the openings as the independent draws.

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

/** For the first player. docs/measures.md defines the figures. */
export class Scoreboard {
  readonly counts = { games: 0, wins: 0, draws: 0, losses: 0 };
  readonly forfeits: Forfeit[] = [];
  private readonly endings: Record<string, number> = {};
  private readonly byOpening = new Map<number, [points: number, games: number]>();

  /** After this many `openings` the first comes again. */
  constructor(private readonly openings = Infinity) {}

  add({ number, result, ending, forfeit }: GameRecord): void {
    const points = result === '1/2-1/2' ? 0.5 : Number((result === '1-0') === (number % 2 === 1));
    this.counts.games++;
    this.counts[points === 1 ? 'wins' : points ? 'draws' : 'losses']++;
    const opening = Math.ceil(number / 2) % this.openings;
    const [sum, games] = this.byOpening.get(opening) ?? [0, 0];
    this.byOpening.set(opening, [sum + points, games + 1]);
    const key = ending.replace(/\W/g, '_');
    this.endings[key] = (this.endings[key] ?? 0) + 1;
    if (forfeit && this.forfeits.length < FORFEITS_LISTED) this.forfeits.push(forfeit);
  }

  /** It takes at least one game. */
  result() {
    const { counts, endings, forfeits } = this;
    const pairs = new ClusteredMean();
    for (const [points, games] of this.byOpening.values()) pairs.addCluster(points, games);
    const score = { score: must(pairs.mean), score_se: pairs.standardError };
    return { ...counts, ...score, ...estimateElo(pairs), endings, forfeits };
  }
}
