// The recipe's steps for one position: what the rules say, what the engine is asked, and the label that follows.

import type { NormalMove } from 'chessops/types';
import { ruleScores } from '../chess/endings.js';
import { after, isLegalLine, legalMoves, zeroWeightReason } from '../chess/moves.js';
import { type Position, trustedPosition } from '../chess/position.js';
import { type Score, scoreOrder, type Wdl } from '../chess/score.js';
import type { Engine } from '../engine/engine.js';
import { EngineFault, type Line } from '../engine/parse.js';
import { must } from '../errors.js';
import type { Label, LabelRequest, ScoredMove } from '../recipe/label.js';
import { nodeBudget, type Recipe } from '../recipe/recipe.js';
import { quote } from '../text.js';

/** What the rules say about a position, worked out before an engine is asked. */
export interface Root {
  position: Position;
  moves: Map<string, NormalMove>;
  /** The moves that end the game. */
  ruled: Map<string, Score>;
  /** A legal move that must get a search. */
  played: string | undefined;
}

/** What the engine said, not yet checked against the rules. */
export interface EngineScores {
  lines: Line[];
  rest: ScoredMove[];
}

const WON: Wdl = { win: 1000, draw: 0, loss: 0 };
const DRAWN: Wdl = { win: 0, draw: 1000, loss: 0 };

export function prepareRoot({ fen, played }: LabelRequest, recipe: Recipe): Root {
  const position = trustedPosition(fen, recipe.chess960);
  const moves = legalMoves(position);
  const ruled = ruleScores(position.chess, moves);
  return { position, moves, ruled, played: played !== undefined && moves.has(played) ? played : undefined };
}

/** A root search at depth 1 gives each child a depth-0 search; `go depth 0` itself means no limit. */
async function quiescenceScores(engine: Engine, moves: string[]): Promise<Map<string, Score>> {
  const lines = await engine.analyse({ multipv: moves.length, limit: { depth: 1 }, searchMoves: moves });
  const scores = new Map(lines.map((line) => [line.uci, line.score]));
  const missing = moves.find((move) => !scores.has(move));
  if (missing) throw new EngineFault(`it gave no score for ${missing}`);
  return scores;
}

async function staticScores(engine: Engine, { position, moves }: Root, rest: string[]): Promise<Map<string, Score>> {
  const quiet = rest.filter((uci) => !after(position.chess, must(moves.get(uci))).isCheck());
  // A child in check has no static evaluation and takes its quiescence score. That search covers all of `rest`,
  // so that the score is the same as under --child-eval quiescence.
  const scores = quiet.length < rest.length ? await quiescenceScores(engine, rest) : new Map<string, Score>();
  const values = quiet.length ? await engine.evaluateChildren(position.fen, quiet) : [];
  const sign = position.chess.turn === 'white' ? 1 : -1;
  for (const [index, uci] of quiet.entries()) scores.set(uci, { cp: sign * must(values[index]) + 0 });
  return scores;
}

async function searchAlone(engine: Engine, move: string, nodes: number): Promise<Line> {
  const [line] = await engine.analyse({ multipv: 1, limit: { nodes }, searchMoves: [move] });
  if (line?.uci !== move) throw new EngineFault(`it gave no line for ${move}`);
  return line;
}

async function askEngine(engine: Engine, root: Root, recipe: Recipe): Promise<EngineScores> {
  const { position, moves, played } = root;
  if (!moves.size) return { lines: [], rest: [] };
  const multipv = recipe.multipv === 'all' ? moves.size : Math.min(recipe.multipv, moves.size);
  const nodes = nodeBudget(recipe, moves.size);
  const lines = await engine.analyse({ newGame: true, position: { fen: position.fen }, multipv, limit: { nodes } });
  const illegal = lines.find((line) => !moves.has(line.uci));
  if (illegal) throw new EngineFault(`it named the illegal move ${quote(illegal.uci)}`);
  const rest = [...moves.keys()].filter((uci) => !lines.some((line) => line.uci === uci));
  if (!rest.length) return { lines, rest: [] };
  const scores = await (recipe.child_eval === 'static'
    ? staticScores(engine, root, rest)
    : quiescenceScores(engine, rest));
  // Last, so that it changes no other move's score.
  if (played && rest.includes(played)) lines.push(await searchAlone(engine, played, Math.ceil(nodes / multipv)));
  return { lines, rest: rest.filter((uci) => uci !== played).map((uci) => ({ uci, score: must(scores.get(uci)) })) };
}

/** Corrects the lines that end the game, and sorts each in by its new score. */
function applyRules(lines: Line[], ruled: Root['ruled']): Line[] {
  const kept: Line[] = [];
  const corrected: Line[] = [];
  for (const line of lines) {
    const score = ruled.get(line.uci);
    const changes = score !== undefined && scoreOrder(score) !== scoreOrder(line.score);
    const wdl = score && changes && line.wdl ? ('mate' in score ? WON : DRAWN) : line.wdl;
    (changes ? corrected : kept).push(score ? { ...line, score, wdl, bound: null, pv: [line.uci] } : line);
  }
  for (const line of corrected) {
    const place = kept.findIndex((other) => scoreOrder(other.score) < scoreOrder(line.score));
    kept.splice(place < 0 ? kept.length : place, 0, line);
  }
  return kept;
}

export function makeLabel({ position, moves, ruled }: Root, { lines, rest }: EngineScores, recipe: Recipe): Label {
  const falseMate = [...lines, ...rest].find(
    ({ uci, score }) => 'mate' in score && score.mate === 1 && !ruled.has(uci),
  );
  if (falseMate) throw new EngineFault(`it scored ${falseMate.uci} as mate in 1, which it is not`);
  const ranked = applyRules(lines, ruled);
  const pv = ranked[0]?.pv.slice(0, recipe.pv_plies) ?? [];
  if (!isLegalLine(position, pv)) throw new EngineFault(`it gave the illegal line ${quote(pv.join(' '))}`);
  return {
    searched: ranked.map(({ uci, score, nodes, depth, seldepth, bound }) => ({
      uci,
      score,
      nodes,
      depth,
      seldepth,
      bound,
    })),
    unsearched: rest.map(({ uci, score }) => ({ uci, score: ruled.get(uci) ?? score })),
    pv,
    wdl: ranked[0]?.wdl ?? null,
    zeroWeight: zeroWeightReason(position.chess, moves.size),
  };
}

export async function labelPosition(engine: Engine, request: LabelRequest, recipe: Recipe): Promise<Label> {
  const root = prepareRoot(request, recipe);
  return makeLabel(root, await askEngine(engine, root, recipe), recipe);
}
