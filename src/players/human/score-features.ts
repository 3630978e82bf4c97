// The features that come from the teacher's label. Like those of features.ts, they may not change.

import { type Score, winChance } from '../../chess/score.js';
import { must } from '../../errors.js';
import { clamp } from '../../numbers.js';
import type { Label } from '../../recipe/label.js';
import type { FeatureBytes } from './feature-bytes.js';

const MOST_CP = 2500;

const centipawns = (score: Score): number =>
  'cp' in score ? clamp(score.cp, -MOST_CP, MOST_CP) : Math.sign(score.mate) * MOST_CP;

export class ScoreFeatures {
  private readonly scores: Map<string, Score>;
  private readonly best: string;
  /** Of the other moves, from the highest. Their scores are from a glance, so they can be above the best move's. */
  private readonly others: number[];

  constructor(private readonly label: Label) {
    const moves = [...label.searched, ...label.unsearched];
    this.scores = new Map(moves.map(({ uci, score }) => [uci, score]));
    this.best = must(moves[0]).uci;
    this.others = moves
      .slice(1)
      .map(({ score }) => centipawns(score))
      .sort((a, b) => b - a);
  }

  describe(out: FeatureBytes, uci: string): void {
    const { pv, searched, wdl } = this.label;
    const [score, best] = [must(this.scores.get(uci)), must(this.scores.get(this.best))];
    const [cp, bestCp] = [centipawns(score), centipawns(best)];
    const second = this.others[0] ?? bestCp;
    out.signed(bestCp).signed(bestCp - second);
    out.share(must(searched[0]).depth / 20).share((wdl?.draw ?? 0) / 1000);
    out
      .flag(uci === this.best)
      .signed(bestCp - cp)
      .signed(second - cp);
    out.share(winChance(score)).root(winChance(best) - winChance(score));
    out.root(uci === this.best ? 0 : (1 + this.others.indexOf(cp)) / 40);
    out.share('mate' in score && score.mate > 0 ? 1 / score.mate : 0).flag('mate' in score && score.mate < 0);
    const [from, to] = [uci.slice(0, 2), uci.slice(2, 4)];
    out.flag(from === this.best.slice(0, 2)).flag(to === this.best.slice(2, 4));
    // A move that the engine plays a little later is a natural one now.
    out.flag(uci === pv[2]).flag(uci === pv[4] || uci === pv[6]);
    out.flag(from === pv[1]?.slice(2, 4)).flag(to === pv[1]?.slice(2, 4));
  }
}
