// Checks one row against the rules of chess and the recipe.

import { ruleScores } from '../chess/endings.js';
import { isLegalLine, legalMoves, sortedMoves, zeroWeightReason } from '../chess/moves.js';
import { type Position, parsePosition } from '../chess/position.js';
import { scoreOrder } from '../chess/score.js';
import { MIN_PROBABILITY, policyOf } from '../recipe/policy.js';
import type { Recipe } from '../recipe/recipe.js';
import { inRankOrder, type LabelFields, type RankedMove, rootValue, scoreOf, type TeacherMove } from './row.js';

type CheckedRow = LabelFields & { fen: string; source_game_id: string };

const TOLERANCE = 1e-6;

const isNear = (a: number, b: number): boolean => Math.abs(a - b) <= TOLERANCE;

const sameList = (a: readonly unknown[], b: readonly unknown[]): boolean =>
  a.length === b.length && a.every((item, index) => item === b[index]);

function hasNulls(row: CheckedRow): boolean {
  const { fen, source_game_id, legal_moves, teacher_moves, principal_variation } = row;
  if (!fen || !source_game_id || !legal_moves || !principal_variation) return true;
  return !teacher_moves || teacher_moves.some((move) => !move);
}

function hasOneScore({ score_cp, mate_distance }: TeacherMove): boolean {
  return (score_cp === null) !== (mate_distance === null) && mate_distance !== 0;
}

function hasSoundDetails({ searched, nodes, depth, seldepth, bound }: TeacherMove): boolean {
  if (searched) return depth > 0 && (bound === null || bound === 'lower' || bound === 'upper');
  return nodes === 0 && depth === 0 && seldepth === 0 && bound === null;
}

function* formulaFaults(row: CheckedRow, recipe: Recipe): Generator<string> {
  const moves = row.teacher_moves;
  const stored: RankedMove[] = [];
  for (const move of moves) stored.push({ uci: move.move_uci, score: scoreOf(move), searched: move.searched });
  const ranked = inRankOrder(stored, recipe.cp_scale);
  const policy = policyOf(ranked, recipe);
  if (moves.some(({ rank }, at) => stored[at] !== ranked[at] || rank !== at + 1)) {
    yield 'teacher_moves are not in rank order';
  } else if (!moves.every((move, at) => isNear(move.policy_probability, policy[at] as number))) {
    yield 'the policy does not follow from the scores';
  }
  if (!moves.every((move) => move.policy_probability >= MIN_PROBABILITY)) yield 'a probability is below 2^-126';
  const [best] = ranked;
  if (row.best_move !== (best?.uci ?? null) || moves[0]?.searched === false)
    yield 'best_move is not the searched rank 1';
  if (!isNear(row.root_value ?? 9, rootValue(best?.score, recipe) ?? 9)) yield 'root_value is not q of best_move';
}

function* lineFaults(row: CheckedRow, position: Position, recipe: Recipe): Generator<string> {
  const { principal_variation: line, root_wdl: wdl } = row;
  if (line.length > recipe.pv_plies || (recipe.pv_plies > 0 && (line[0] ?? null) !== row.best_move)) {
    yield 'principal_variation is too long, or does not start with best_move';
  }
  if (!isLegalLine(position, line)) yield 'principal_variation is illegal';
  if (wdl && Math.abs(wdl.win + wdl.draw + wdl.loss - 1000) > 1) yield 'root_wdl does not add up to 1000';
}

/** All that can be known to be wrong with a row without an engine. `played` is a move that had to be searched. */
export function* rowFaults(row: CheckedRow, recipe: Recipe, played?: string): Generator<string> {
  if (hasNulls(row)) return yield 'a required value is null';
  const parsed = parsePosition(row.fen, recipe.chess960);
  if (!parsed.ok || parsed.value.fen !== row.fen) return yield 'fen is illegal or not normalised';
  const position = parsed.value;
  const legal = legalMoves(position);
  const names = [...legal.keys()];
  const moves = row.teacher_moves;
  if (
    !sameList(row.legal_moves, names) ||
    moves.length !== names.length ||
    !sameList(sortedMoves(moves.map((move) => move.move_uci)), names)
  ) {
    return yield 'the moves differ from the legal moves';
  }
  const reason = zeroWeightReason(position.chess, legal.size);
  if (row.zero_weight_reason !== reason || row.sample_weight !== (reason ? 0 : 1)) {
    yield 'sample_weight or zero_weight_reason is wrong';
  }
  if (!moves.every(hasOneScore)) return yield 'a move does not have exactly one of score_cp and mate_distance';
  if (!moves.every(hasSoundDetails)) yield 'depth, nodes or bound disagree with searched';
  if (played !== undefined && !moves.some((move) => move.searched && move.move_uci === played))
    yield 'played_move is not searched';
  const endings = ruleScores(position.chess, legal);
  const breaksRules = (move: TeacherMove): boolean => {
    const ruled = endings.size ? endings.get(move.move_uci) : undefined;
    return ruled ? scoreOrder(ruled) !== scoreOrder(scoreOf(move)) : move.mate_distance === 1;
  };
  if (moves.some(breaksRules)) yield 'a score contradicts the rules on mate, stalemate or insufficient material';
  yield* formulaFaults(row, recipe);
  yield* lineFaults(row, position, recipe);
}
