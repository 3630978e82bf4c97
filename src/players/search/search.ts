// `M:N`: a search that asks model M about at most N positions a move. Its batches depend on the position alone, so the
// same position and history always give the same move.

import PQueue from 'p-queue';
import type { PlayedGame } from '../../chess/played-game.js';
import { centipawnsOf, type Score } from '../../chess/score.js';
import { must } from '../../errors.js';
import { clamp } from '../../numbers.js';
import { MIN_PROBABILITY } from '../../recipe/policy.js';
import type { Prediction, Predictor, Query } from '../predictor.js';
import { type Edge, TreeNode, utilityOfMean } from './tree.js';

/** The tree takes about 5 kB for each. */
export const MOST_EVALUATIONS = 100_000;
/** A batch is chosen without the results of its own leaves, so it stays small beside the tree. */
const [MOST_LEAVES, EVALUATIONS_A_LEAF] = [8, 4];
/** A visit that ends in a draw costs no evaluation. A tree of little else ends after this many visits for each. */
const VISITS_AN_EVALUATION = 4;

type Path = [TreeNode, Edge][];

function descend(root: TreeNode): { path: Path; leaf: TreeNode } {
  const path: Path = [];
  let leaf = root;
  while (leaf.edges.length && leaf.exactValue === undefined) {
    const edge = leaf.select();
    edge.child ??= TreeNode.after(leaf.game, edge.uci);
    path.push([leaf, edge]);
    leaf = edge.child;
  }
  return { path, leaf };
}

function backUp(path: Path, leafValue: number): void {
  let value = leafValue;
  for (const [node, edge] of path.toReversed()) {
    value = -value;
    node.record(edge, value);
  }
}

/** Visits up to `size` new leaves, and returns how many the network was asked about. */
async function visitBatch(model: Predictor, root: TreeNode, size: number): Promise<number> {
  const leaves = new Map<TreeNode, Path>();
  const held: Edge[] = [];
  for (let tries = 0; tries < 2 * size && leaves.size < size && root.matePlies === undefined; tries++) {
    const { path, leaf } = descend(root);
    const exact = leaf.exactValue;
    if (exact !== undefined) {
      backUp(path, exact);
      continue;
    }
    leaves.set(leaf, path);
    for (const [, edge] of path) {
      edge.underWay++;
      held.push(edge);
    }
  }
  const predictions = await model.predict(Array.from(leaves.keys(), ({ game }) => ({ game })));
  for (const edge of held) edge.underWay--;
  for (const [at, [leaf, path]] of [...leaves].entries()) backUp(path, leaf.expand(must(predictions[at])));
  return leaves.size;
}

function scoreOf(root: TreeNode, edge: Edge): Score {
  const { matePlies, wins } = edge;
  if (matePlies !== undefined) return { mate: (wins ? 1 : -1) * Math.ceil((matePlies + 1) / 2) };
  return { cp: Math.round(centipawnsOf(utilityOfMean(clamp(root.meanOf(edge), -0.99, 0.99)))) + 0 };
}

/** The policy is the share of the visits. The priors count as one more, so that no move is ruled out but by a mate. */
function predictionOf(root: TreeNode, evaluations: number): Prediction {
  const ranked = root.ranked();
  const best = must(ranked[0]);
  const isRuledOut = (edge: Edge): boolean => (root.matePlies === undefined ? edge.loses : edge !== best);
  const weights = new Map(ranked.map((edge) => [edge.uci, isRuledOut(edge) ? 0 : edge.visits + edge.prior]));
  const sum = [...weights.values()].reduce((total, weight) => total + weight, 0);
  const shareOf = (uci: string): number => Math.max(MIN_PROBABILITY, (weights.get(uci) ?? 0) / sum);
  const line: string[] = [];
  for (let edge: Edge | undefined = best; edge; edge = edge.child?.ranked()[0]) line.push(edge.uci);
  return {
    top: best.uci,
    policy: new Map(Array.from(root.game.legalMoves.keys(), (uci) => [uci, shareOf(uci)])),
    score: scoreOf(root, best),
    moveScores: new Map(ranked.map((edge) => [edge.uci, scoreOf(root, edge)])),
    search: { evaluations, line },
  };
}

export class SearchingModel implements Predictor {
  readonly history: Predictor['history'];
  readonly contextLength: number | undefined;
  readonly concurrency: number;
  readonly identity: unknown;
  private readonly searches: PQueue;

  /** The model has a value. */
  constructor(
    private readonly model: Predictor,
    private readonly evaluations: number,
  ) {
    ({ history: this.history, contextLength: this.contextLength, concurrency: this.concurrency } = model);
    this.identity = [model.identity, evaluations];
    // Two for each thread, so that it has a batch at hand while the other tree is walked.
    this.searches = new PQueue({ concurrency: 2 * model.concurrency });
  }

  predict(queries: readonly Query[]): Promise<(Prediction | undefined)[]> {
    return this.searches.addAll(queries.map((query) => () => this.search(query.game, query.limits)));
  }

  close(): Promise<void> {
    return this.model.close();
  }

  private async search(game: PlayedGame, limits: Query['limits'] = {}): Promise<Prediction | undefined> {
    const { moves = [...game.legalMoves.keys()], evaluations = this.evaluations, isOver } = limits;
    const [prediction] = await this.model.predict([{ game }]);
    if (!prediction) return undefined;
    const root = new TreeNode(game);
    root.expand(prediction, moves);
    root.findMate(moves);
    const most = clamp(evaluations, 1, MOST_EVALUATIONS);
    const visits = (): number => root.edges.reduce((sum, edge) => sum + edge.visits, 0);
    let used = 1;
    while (used < most && visits() < VISITS_AN_EVALUATION * most && root.matePlies === undefined && !isOver?.()) {
      const size = Math.min(most - used, MOST_LEAVES, Math.ceil(used / EVALUATIONS_A_LEAF));
      used += await visitBatch(this.model, root, size);
      // One visit gives a forced move its score.
      if (game.legalMoves.size === 1) break;
    }
    return predictionOf(root, used);
  }
}
