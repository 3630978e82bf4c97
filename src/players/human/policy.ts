// What a human model says of one position: every legal move's probability at every rating.

import { must } from '../../errors.js';
import type { ScoredMove } from '../../recipe/label.js';
import { MIN_PROBABILITY, softmax } from '../../recipe/policy.js';
import type { BotSettings, HumanRecord } from './record.js';

/** Fitted to 24 games of Stockfish 15.1 at 60,000 nodes. It follows people's habits less than they do, and errs less. */
const ENGINE = { rating: 2200, temperature: 1.5, bestMove: 0.54, loss: 4 };

export class HumanPolicy {
  constructor(
    readonly moves: readonly string[],
    /** Two numbers a move: its logit at the middle rating, and its rise per unit of rating. */
    private readonly lines: Float32Array,
    private readonly scale: HumanRecord['rating'],
    /** The teacher's choice. */
    readonly best: ScoredMove,
    /** What the teacher thinks that each move gives away against its choice, as a win chance from 0 to 1. */
    private readonly losses: readonly number[],
  ) {}

  /** In the order of `moves`. */
  at(rating: number, temperature = 1): number[] {
    const { lines, scale } = this;
    const units = (rating - scale.middle) / scale.unit;
    const logits = this.moves.map((_, at) => (lines[2 * at] as number) + units * (lines[2 * at + 1] as number));
    const most = Math.max(...logits);
    const weights = logits.map((logit) => Math.exp((logit - most) / temperature));
    const total = weights.reduce((sum, weight) => sum + weight);
    return weights.map((weight) => weight / total);
  }

  /** For one of `moves`. It is never 0, so that it has a logarithm. */
  probabilityOf(uci: string, rating: number): number {
    return Math.max(MIN_PROBABILITY, must(this.at(rating)[this.moves.indexOf(uci)]));
  }

  /** As `probabilityOf`, for an engine that searches far deeper than the teacher. */
  engineProbabilityOf(uci: string): number {
    const logits = this.at(ENGINE.rating, ENGINE.temperature).map((probability, at) => {
      const bonus = this.moves[at] === this.best.uci ? ENGINE.bestMove : 0;
      return Math.log(probability) + bonus - ENGINE.loss * Math.sqrt(must(this.losses[at]));
    });
    return must(softmax(logits, 1)[this.moves.indexOf(uci)]);
  }

  /** What the bot draws its move from. */
  ofBot({ rating, correction, temperature, teacher_share: share }: BotSettings): number[] {
    return this.at(rating + correction, temperature).map(
      (probability, at) => (1 - share) * probability + (this.moves[at] === this.best.uci ? share : 0),
    );
  }
}
