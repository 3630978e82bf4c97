// A case is a target's row once it is known to be valid: the position with its history, and the row's answers.

import { gameOfRow, movesIn } from '../chess/history.js';
import type { PlayedGame } from '../chess/played-game.js';
import { topMove } from '../dataset/row.js';
import { fail, InputError, must, ok, type Result } from '../errors.js';
import { solutionColumn } from '../plan/formats/puzzles.js';
import type { Prediction, Predictor, Query } from '../players/predictor.js';
import { quote } from '../text.js';
import { type MeasuredRow, NO_ANSWER } from './measure-tally.js';
import { measure, type Reference } from './measures.js';
import { firstMiss, puzzleSteps, type SolutionStep, sharesOfPoints, suiteSteps } from './solution.js';
import type { Layout, TargetRow } from './target.js';

export interface Case {
  row: TargetRow;
  game: PlayedGame;
  reference: Reference | undefined;
  played: string | undefined;
  rating: number | undefined;
  /** Empty unless it is a puzzle or a suite's position. The first is in `game`. */
  steps: SolutionStep[];
  /** Empty unless a suite gives points for moves. */
  points: Map<string, number>;
}

/** The positions that a case needs a prediction for. */
export const queriesOf = ({ row, game, rating, steps }: Case): Query[] => [
  { game, rating, row: row.index },
  ...steps.slice(1).map((step) => ({ game: step.game, rating })),
];

/** All that a case's measures depend on, besides the predictor. */
export const keyOfCase = ({ row }: Case): unknown => [row.index, row.fen, [...row.cells], row.reference];

/** `answers` are to the case's `queriesOf`. Without enough of them there is nothing to measure. */
export function measureCase(one: Case, answers: (Prediction | undefined)[]): MeasuredRow | undefined {
  const { row, game, reference, played, steps, points } = one;
  const [prediction] = answers;
  // Labels stop at a puzzle's first position, so only its misses would count. That position can still be compared.
  const isCutShort = prediction?.isTopUnsearched !== undefined && answers.includes(undefined);
  const miss = steps.length && !isCutShort ? firstMiss(steps, answers) : undefined;
  if (!prediction || !(reference || played || points.size || miss !== undefined)) return undefined;
  // A puzzle is listed at the position in which it was missed.
  const listed = reference ? 0 : Math.max(0, miss ?? 0);
  const [step, answer] = [reference ? undefined : steps[listed], must(answers[listed])];
  const [mostPoints] = [...points].find(([, share]) => share === 1) ?? [];
  return {
    plan_index: row.index,
    fen: (step?.game ?? game).position.fen,
    move: answer.hasNoAnswer ? NO_ANSWER : answer.top,
    expected: must(topMove(reference?.moves ?? [])?.move_uci ?? step?.expected ?? played ?? mostPoints),
    ...measure(prediction, reference, played),
    solved: miss === undefined ? undefined : Number(miss < 0),
    points: points.size ? Number(!prediction.hasNoAnswer) * (points.get(prediction.top) ?? 0) : undefined,
  };
}

/** Another tool may spell castling the other way, or leave moves out. */
function checkReference(game: PlayedGame, reference: Reference): Result<Reference> {
  const moves = reference.moves.map((move) => ({ ...move, move_uci: game.spell(String(move.move_uci)) ?? '' }));
  const named = new Set(moves.map((move) => move.move_uci));
  if (named.has('') || named.size !== moves.length || moves.length !== game.legalMoves.size)
    return fail('its teacher_moves are not the legal moves');
  if (!moves.every(({ policy_probability: p }) => p >= 0 && p <= 1))
    return fail('a policy_probability is not a number from 0 to 1');
  return ok({ ...reference, moves });
}

export class CaseMaker {
  /** Those of the target's columns that `make` reads. */
  readonly columns: string[];
  /** Whether the rows have anything to compare with, apart from labels. */
  readonly hasAnswers: boolean;
  private readonly solution: string | undefined;

  constructor(
    private readonly layout: Layout,
    { history, readsRating }: Pick<Predictor, 'history' | 'readsRating'> = { history: 'unused' },
  ) {
    const among = (...wanted: string[]): string[] =>
      wanted.filter((name) => layout.columns.some((column) => column.name === name));
    this.solution = layout.columns[solutionColumn(layout.columns)]?.name;
    const answers = [
      ...among('played_move', 'bm', 'am', 'dm', 'move_points'),
      ...(this.solution ? [this.solution] : []),
    ];
    this.hasAnswers = answers.length > 0;
    this.columns = [
      ...answers,
      ...(history === 'unused' ? [] : among('history', 'start_fen')),
      ...(readsRating ? among('player_elo') : []),
    ];
  }

  make(row: TargetRow): Result<Case> {
    const found = gameOfRow(row.fen, row.cells.get('history'), row.cells.get('start_fen'), this.layout.chess960);
    if (!found.ok) return found;
    const game = found.value;
    const reference = row.reference ? checkReference(game, row.reference) : ok(undefined);
    if (!reference.ok) return reference;
    const [text] = movesIn(row.cells.get('played_move'));
    const played = text && game.spell(text);
    if (text && !played) return fail(`played_move ${quote(text)} is not a legal move`);
    const puzzle = movesIn(this.solution && row.cells.get(this.solution));
    const best = [...movesIn(row.cells.get('bm')), ...(Number(row.cells.get('dm')) === 1 ? ['#1'] : [])];
    const steps = puzzle.length ? puzzleSteps(game, puzzle) : suiteSteps(game, best, movesIn(row.cells.get('am')));
    if (!steps.ok) return steps;
    const points = sharesOfPoints(game, movesIn(row.cells.get('move_points')));
    if (!points.ok) return points;
    const rating = Number(row.cells.get('player_elo')) || undefined;
    return ok({ row, game, reference: reference.value, played, rating, steps: steps.value, points: points.value });
  }

  /** As `make`, but an invalid row is an error. */
  require(row: TargetRow, wayOut: string): Case {
    const made = this.make(row);
    if (made.ok) return made.value;
    throw new InputError(`${this.layout.path}, row ${row.index}: ${made.reason}. ${wayOut}.`);
  }
}
