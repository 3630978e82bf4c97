// The score of a match, and the Elo difference that follows from it.

import { ClusteredMean } from '../clustered-mean.js';
import { must } from '../errors.js';
import { type EloEstimate, estimateElo } from './elo.js';
import type { Forfeit, GameRecord } from './game.js';

const FORFEITS_LISTED = 100;

/** For A. */
export interface MatchResult extends EloEstimate {
  games: number;
  wins: number;
  draws: number;
  losses: number;
  /** The share of the points. */
  score: number;
  score_se: number | null;
  /** Games by how they ended. */
  endings: Record<string, number>;
  /** The first few. */
  forfeits: Forfeit[];
}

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
  result(): MatchResult {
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
