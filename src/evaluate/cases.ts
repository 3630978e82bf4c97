// A case is a target's row once it is known to be valid: the position with its history, and the row's answers.
// Those are the teacher's scores, the played move, and what solves an EPD suite's position or a Lichess puzzle.

import { ruleScores } from '../chess/endings.js';
import { gameOfRow, movesIn, type PlayedGame } from '../chess/played-game.js';
import { topMove } from '../dataset/row.js';
import { fail, InputError, must, ok, type Result } from '../errors.js';
import { solutionColumn } from '../plan/formats/puzzles.js';
import type { Prediction, Predictor, Query } from '../players/predictor.js';
import { quote } from '../text.js';
import { type Measures, measure, measureBaseline, type Reference } from './measures.js';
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

/** Shown in place of the move of a prediction that has no legal one. */
export const NO_ANSWER = '(none)';

export type MeasuredRow = Measures & {
  plan_index: number;
  fen: string;
  /** The prediction's top move, or `NO_ANSWER`. */
  move: string;
  /** What the target has instead. */
  expected: string;
};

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
  // A dataset labels only a puzzle's first position, so it could miss the puzzle but never solve it. Neither is counted.
  const isCutShort = prediction?.isTopUnsearched !== undefined && answers.includes(undefined);
  const miss = steps.length && !isCutShort ? firstMiss(steps, answers) : undefined;
  if (!prediction || !(reference || played || points.size || miss !== undefined)) return undefined;
  // A puzzle is listed at the position in which it was missed.
  const listed = reference ? 0 : Math.max(0, miss ?? 0);
  const [step, answer] = [reference ? undefined : steps[listed], must(answers[listed])];
  const [mostPoints] = [...points].find(([, share]) => share === 1) ?? [];
  const solution = {
    solved: miss === undefined ? undefined : Number(miss < 0),
    points: points.size ? (points.get(prediction.top) ?? 0) : undefined,
  };
  return {
    plan_index: row.index,
    fen: (step?.game ?? game).position.fen,
    move: answer.hasNoAnswer ? NO_ANSWER : answer.top,
    expected: must(topMove(reference?.moves ?? [])?.move_uci ?? step?.expected ?? played ?? mostPoints),
    ...measure(prediction, reference, played, solution),
  };
}

/** For the measures that `measured` has. */
export function baselineOf({ game, reference, played, steps, points }: Case, measured: Measures): Measures {
  const shares = [...points.values()].reduce((sum, share) => sum + share, 0);
  const solution = { solved: chanceToSolve(steps), points: shares / game.legalMoves.size };
  return measureBaseline(game, reference, played, solution, measured);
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

/** One position in which the solver must move. A mate is right in any of them. */
interface SolutionStep {
  game: PlayedGame;
  isRight(uci: string): boolean;
  /** The answer, in words. */
  expected: string;
}

/** `moves` are those of the puzzle file, whose first one has been played in `game` already. */
function puzzleSteps(game: PlayedGame, moves: readonly string[]): Result<SolutionStep[]> {
  const steps: SolutionStep[] = [];
  let now = game;
  for (const [ply, text] of moves.slice(1).entries()) {
    const expected = now.spell(text);
    if (!expected) return fail(`${quote(text)} in the solution is not legal`);
    if (ply % 2 === 0) steps.push({ game: now, expected, isRight: (uci) => uci === expected });
    now = now.after(expected);
  }
  return ok(steps);
}

/** Suites set a check sign or "e.p." apart from its move. */
const isMove = (word: string): boolean => /^(?!#|e\.?p\.?$).*\w/.test(word);

/** From `bm` and `am`. There is no step for `bm #2` and longer mates, which name no move, or for `bm #1` without a mate. */
function suiteSteps(game: PlayedGame, best: readonly string[], words: readonly string[]): Result<SolutionStep[]> {
  const [named, avoid] = [best.filter(isMove), words.filter(isMove)];
  const canMate = (): boolean => [...game.legalMoves.keys()].some((uci) => game.after(uci).chess.isCheckmate());
  if (!named.length && best.includes('#1') && canMate()) return ok([{ game, expected: 'mate', isRight: () => false }]);
  const illegal = [...named, ...avoid].find((text) => !game.spell(text));
  if (illegal) return fail(`${quote(illegal)} in bm or am is not a legal move`);
  if (!named.length && !avoid.length) return ok([]);
  const [right, wrong] = [named.map((text) => game.spell(text)), avoid.map((text) => game.spell(text))];
  const isRight = (uci: string): boolean => (!right.length || right.includes(uci)) && !wrong.includes(uci);
  return ok([{ game, isRight, expected: right.join(' or ') || `not ${wrong.join(' or ')}` }]);
}

/** Each move's share of the most points, from words such as `c3=10`. */
function sharesOfPoints(game: PlayedGame, words: readonly string[]): Result<Map<string, number>> {
  const points = new Map<string, number>();
  for (const word of words) {
    const [, text = '', number] = /^(.+)=(\d+)$/.exec(word) ?? [];
    const uci = game.spell(text);
    if (!uci) return fail(`${quote(word)} is not a legal move with its points`);
    points.set(uci, Number(number));
  }
  const most = Math.max(0, ...points.values());
  return ok(new Map(most ? Array.from(points, ([uci, own]) => [uci, own / most]) : []));
}

/** The first step with a wrong answer, or -1 if there is none. Undefined if an answer is missing before that. */
function firstMiss(steps: readonly SolutionStep[], answers: readonly (Prediction | undefined)[]): number | undefined {
  for (const [at, { game, isRight }] of steps.entries()) {
    const answer = answers[at];
    if (!answer) return undefined;
    if (answer.hasNoAnswer) return at;
    if (game.after(answer.top).chess.isCheckmate()) return -1;
    if (!isRight(answer.top)) return at;
  }
  return -1;
}

/** For a player that moves at random. */
function chanceToSolve(steps: readonly SolutionStep[]): number {
  return steps.reduceRight((later, { game, isRight }) => {
    const endings = ruleScores(game.chess, game.legalMoves);
    const chanceAfter = (uci: string): number => ('mate' in (endings.get(uci) ?? {}) ? 1 : isRight(uci) ? later : 0);
    return [...game.legalMoves.keys()].reduce((sum, uci) => sum + chanceAfter(uci), 0) / game.legalMoves.size;
  }, 1);
}
