// The tree of a PUCT search, as in AlphaZero, with proven mates. Values are from -1 to 1.

import { ruleScores } from '../../chess/endings.js';
import type { PlayedGame } from '../../chess/played-game.js';
import { centipawnsOfValue, utilityOf } from '../../chess/score.js';
import { must } from '../../errors.js';
import type { Prediction } from '../predictor.js';

const EXPLORATION = 1;
/** The priors are the policy at this temperature, so that a sacrifice gets its look. */
const PRIOR_TEMPERATURE = 1.8;
/** A move that has not been tried is taken to be this much worse than the position, if the model has no utilities. */
const UNTRIED_PENALTY = 0.2;
/** If it has, they count by this share, since they are most wrong about the very moves that a search is to find. */
const TRUST_IN_UTILITIES = 0.5;

/** This is slow to level off, so a won position can still be improved. */
const valueOfUtility = (utility: number): number => utility / (1 + Math.abs(utility));
export const utilityOfMean = (value: number): number => value / (1 - Math.abs(value));

export class Edge {
  child: TreeNode | undefined;
  visits = 0;
  /** Visits that have been chosen, and whose leaves still wait for the network. */
  underWay = 0;
  total = 0;

  constructor(
    readonly uci: string,
    readonly prior: number,
    /** What it is taken to gain over the position, until it has been tried. */
    readonly guess: number,
  ) {}

  /** Plies to mate after this move. Even if the mover gives it. */
  get matePlies(): number | undefined {
    return this.child?.matePlies;
  }

  get wins(): boolean {
    return (this.matePlies ?? 1) % 2 === 0;
  }

  get loses(): boolean {
    return (this.matePlies ?? 0) % 2 === 1;
  }
}

export class TreeNode {
  /** Empty until the network has seen the position, or the rules have left only one move. */
  edges: Edge[] = [];
  /** Plies to a proven mate. Odd if the side to move gives it. */
  matePlies: number | undefined;
  isDrawn = false;
  private visits = 0;
  private total = 0;

  constructor(readonly game: PlayedGame) {}

  /** A node below the root, settled by the rules if they can. Whoever repeats once can repeat again, so that is a draw. */
  static after(game: PlayedGame, uci: string): TreeNode {
    const node = new TreeNode(game.after(uci));
    const { chess, legalMoves, repetitions } = node.game;
    if (!legalMoves.size && chess.isCheck()) node.matePlies = 0;
    else if (!legalMoves.size || repetitions || chess.halfmoves >= 100 || chess.isInsufficientMaterial())
      node.isDrawn = true;
    else if (legalMoves.size === 1) node.edges = Array.from(legalMoves.keys(), (only) => new Edge(only, 1, 0));
    else node.findMate([...legalMoves.keys()]);
    return node;
  }

  /** For the side to move, if the rules decide it. */
  get exactValue(): number | undefined {
    if (this.matePlies !== undefined) return this.matePlies % 2 ? 1 : -1;
    return this.isDrawn ? 0 : undefined;
  }

  /** Proves a mate in 1 by one of these moves, which saves asking the network. */
  findMate(moves: readonly string[]): void {
    const { game } = this;
    const [mate] =
      [...ruleScores(game.chess, game.legalMoves)].find(([uci, score]) => 'mate' in score && moves.includes(uci)) ?? [];
    if (!mate) return;
    const edge = new Edge(mate, 1, 0);
    edge.child = TreeNode.after(game, mate);
    [this.edges, this.matePlies] = [[edge], 1];
  }

  /** Returns the value for the side to move. */
  expand(prediction: Prediction, moves: Iterable<string> = this.game.legalMoves.keys()): number {
    const { policy, utilities, value, utility = utilityOf({ cp: centipawnsOfValue(must(value)) }) } = prediction;
    const own = valueOfUtility(utility);
    const weights = Array.from(moves, (uci) => [uci, must(policy?.get(uci)) ** (1 / PRIOR_TEMPERATURE)] as const);
    const sum = weights.reduce((total, [, weight]) => total + weight, 0);
    this.edges = weights.map(([uci, weight]) => {
      const known = utilities?.get(uci);
      const guess = known === undefined ? -UNTRIED_PENALTY : TRUST_IN_UTILITIES * (valueOfUtility(known) - own);
      return new Edge(uci, weight / sum, guess);
    });
    [this.visits, this.total] = [1, own];
    return own;
  }

  /** The value of one of its moves, for the side to move. */
  meanOf(edge: Edge): number {
    const exact = edge.child?.exactValue;
    if (exact !== undefined) return -exact;
    return edge.visits ? edge.total / edge.visits : this.total / (this.visits || 1) + edge.guess;
  }

  /** The move to look at next. Visits under way count, so that one batch spreads over several leaves. */
  select(): Edge {
    const { edges } = this;
    const reach = EXPLORATION * Math.sqrt(edges.reduce((sum, { visits, underWay }) => sum + visits + underWay, 1));
    let [best, most] = [must(edges[0]), -Infinity];
    for (const edge of edges) {
      const score = this.meanOf(edge) + (reach * edge.prior) / (1 + edge.visits + edge.underWay);
      if (score > most && !edge.loses) [best, most] = [edge, score];
    }
    return best;
  }

  /** `value` is for the side to move, from a leaf below `edge`. */
  record(edge: Edge, value: number): void {
    edge.visits++;
    edge.total += value;
    this.visits++;
    this.total += value;
    if (edge.wins || (edge.loses && this.edges.every(({ loses }) => loses)))
      this.matePlies = 1 + must(this.ranked()[0]?.matePlies);
  }

  /** The best move first: the quickest mate, else the most visited move that is not mated, else the slowest loss. */
  ranked(): Edge[] {
    const proof = ({ wins, loses, matePlies = 0 }: Edge): number => (Number(wins) - Number(loses)) / (1 + matePlies);
    return this.edges.toSorted(
      (a, b) =>
        proof(b) - proof(a) ||
        b.visits - a.visits ||
        (a.visits ? this.meanOf(b) - this.meanOf(a) : 0) ||
        b.prior - a.prior,
    );
  }
}
